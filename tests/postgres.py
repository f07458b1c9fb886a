"""Databases on the server that `LANGGAP_TEST_POSTGRES` names."""

import secrets
from urllib.parse import urlsplit

import psycopg


def query(url, statement, *values):
    with psycopg.connect(url, autocommit=True) as db:
        cursor = db.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


class PostgresServer:
    def __init__(self, url):
        self.url = url
        self._names = []

    def new_database(self, options=""):
        self._names.append(name := f"langgap_test_{secrets.token_hex(6)}")
        query(self.url, f"create database {name} {options}")
        return urlsplit(self.url)._replace(path=name).geturl()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for name in self._names:
            query(self.url, f"drop database {name} with (force)")
