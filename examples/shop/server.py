"""A small shop: products and orders in SQLite, over HTTP. Orders are shipped a moment later."""

import json
import os
import re
import sqlite3
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

DATABASE = "shop.db"
TOKEN = os.environ["SHOP_TOKEN"]

SCHEMA = """
drop table if exists orders;
drop table if exists products;
create table products (sku text primary key, name text not null, cents integer not null check (cents > 0));
create table orders (
    id integer primary key,
    sku text not null references products,
    quantity integer not null check (quantity > 0),
    total integer not null,
    state text not null default 'placed'
);
"""

Answer = tuple[int, Any]


def query(text: str, *parameters: Any) -> list[dict[str, Any]]:
    with closing(sqlite3.connect(DATABASE, isolation_level=None)) as database:
        database.row_factory = sqlite3.Row
        return [dict(row) for row in database.execute(text, parameters)]


def first(rows: list[dict[str, Any]], status: int = 200) -> Answer:
    return (status, rows[0]) if rows else (404, {"error": "not found"})


def add_product(body: Any) -> Answer:
    row = body["sku"], body["name"], body["cents"]
    return first(query("insert into products values (?, ?, ?) returning *", *row), 201)


def place_order(body: Any) -> Answer:
    quantity = body["quantity"]
    percent = 90 if quantity >= 10 else 100
    text = (
        "insert into orders (sku, quantity, total) select sku, ?, cents * ? / 100 from products where sku = ?"
    )
    rows = query(text + " returning *", quantity, quantity * percent, body["sku"])
    for order in rows:
        threading.Timer(0.1, query, ["update orders set state = 'shipped' where id = ?", order["id"]]).start()
    return first(rows, 201)


def route(request: str, body: Any) -> Answer:
    if request == "POST /products":
        return add_product(body)
    if request == "POST /orders":
        return place_order(body)
    if found := re.fullmatch(r"GET /products/(.+)", request):
        return first(query("select * from products where sku = ?", found[1]))
    if found := re.fullmatch(r"DELETE /products/(.+)", request):
        return first(query("delete from products where sku = ? returning *", found[1]))
    if found := re.fullmatch(r"GET /orders/(\d+)", request):
        return first(query("select * from orders where id = ?", found[1]))
    return (200, {"up": True}) if request == "GET /health" else first([])


class Handler(BaseHTTPRequestHandler):
    def answer(self) -> Answer:
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command != "GET" and self.headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"error": "sign in first"}
        try:
            return route(f"{self.command} {self.path}", json.loads(content or "null"))
        except (KeyError, TypeError, ValueError, sqlite3.IntegrityError) as error:
            return 422, {"error": str(error)}

    def do_GET(self) -> None:
        status, value = self.answer()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    do_POST = do_DELETE = do_GET


if __name__ == "__main__":
    with closing(sqlite3.connect(DATABASE)) as new:
        new.executescript(SCHEMA)
    ThreadingHTTPServer(("127.0.0.1", int(os.environ["SHOP_PORT"])), Handler).serve_forever()
