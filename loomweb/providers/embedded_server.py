"""The embedded model's process. It reads its settings from stdin, and ends when stdin does."""

import json
import os
import sys
import threading


def end_with_the_parent() -> None:
    sys.stdin.read()
    os._exit(0)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    threading.Thread(target=end_with_the_parent).start()
    try:
        import xllamacpp

        options = xllamacpp.CommonParams()
        options.model.path = settings["file"]
        options.n_ctx = settings["context"]
        options.n_parallel = 1
        # On busy cores, more threads are ten times slower.
        threads = max(1, (os.cpu_count() or 2) // 2)
        options.cpuparams.n_threads = options.cpuparams_batch.n_threads = threads
        # By default, llama.cpp's server has no key and answers any origin.
        options.api_keys = [settings["key"]]
        options.hostnames = ["127.0.0.1"]
        options.port = 0
        options.ui = options.endpoint_slots = False
        options.verbosity = 2
        server = xllamacpp.Server(options)
    except Exception as error:
        print(f"error: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    print(json.dumps({"url": server.listening_address}), flush=True)
    threading.Event().wait()


if __name__ == "__main__":
    main()
