"""Django's PostgreSQL backend, with a pool that keeps nobody waiting.

The pool's own check sleeps after each dead connection, ever longer, and a restart kills them all.
Its timeout also hides why no connection could be made.
"""

from contextlib import suppress
from typing import Any

import psycopg
from django.db.backends.postgresql import base
from psycopg_pool import PoolTimeout


class DatabaseWrapper(base.DatabaseWrapper):
    pool: Any

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """One from the pool that answers, or else one that lasts for this use alone."""
        with suppress(PoolTimeout):
            while True:
                connection = super().get_new_connection(conn_params)
                if not self.pool or self.answers(connection):
                    return connection
                connection.close()
                self.pool.putconn(connection)
        connection = psycopg.connect(**conn_params, autocommit=True)
        self._configure_connection(connection)  # type: ignore[attr-defined]
        return connection

    def answers(self, connection: Any) -> bool:
        try:
            self.pool.check_connection(connection)
        except psycopg.Error:
            return False
        return True

    def _close(self) -> None:
        if getattr(self.connection, "_pool", None):
            super()._close()  # type: ignore[misc]
        elif self.connection:
            self.connection.close()
