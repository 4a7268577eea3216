import subprocess
import sys

from tests.support.files import lay_out, skill_files
from tests.support.model_server import calling
from tests.support.server import REPOSITORY

# Runs Loomweb, and prints each query and, at the end, each module.
TRACED = """
import atexit, sqlite3.dbapi2 as sqlite, sys
def connect(*arguments, plain=sqlite.connect, **options):
    connection = plain(*arguments, **options)
    connection.set_trace_callback(lambda query: print("query", query))
    return connection
sqlite.connect = connect
atexit.register(lambda: print(*(f"module {name}" for name in sys.modules), sep="\\n"))
from loomweb.cli import main
main()
"""


def test_a_turn_neither_imports_the_sdk_nor_reads_a_table_of_mcp(new_server, model, root):
    server = new_server(LOOMWEB_DATABASE_URL="")
    server.run("run", lay_out(root, skill_files("ship")), "hello")  # makes the database
    model.script(calling("list_files"))
    command = [sys.executable, "-c", TRACED, "run", root, "hello"]
    lines = subprocess.check_output(
        command, env=server.environment, cwd=REPOSITORY, text=True
    ).splitlines()
    queries = "\n".join(line for line in lines if line.startswith("query"))
    assert "chat_entry" in queries and "module loomweb.agent.mcp.running" in lines
    assert not any(table in queries for table in ("chat_mcp", "trust_mcp", "accounts_secret"))
    assert not {"module mcp", "module mcp_types"} & set(lines)
