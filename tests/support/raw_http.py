"""Requests that stall, which an HTTP library will not make."""

import socket
from http.client import HTTPResponse


def begin(client, request_line, content_length=0, body=b""):
    """Send a request with `client`'s token, to its server. Nothing is read, and no more is sent."""
    url, connection = client.base_url, socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect((url.host, url.port))
    connection.sendall(
        f"{request_line} HTTP/1.1\r\nHost: {url.host}:{url.port}\r\nContent-Length: {content_length}\r\n"
        f"Authorization: {client.headers['authorization']}\r\nContent-Type: application/json\r\n\r\n".encode()
    )
    connection.sendall(body)
    return connection


def answer(connection):
    """The status and text of the reply. The connection is closed."""
    with connection, HTTPResponse(connection) as response:
        response.begin()
        return response.status, response.read().decode()
