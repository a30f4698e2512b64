# Answers one HTTP request with the body "42", or gives up after 15 seconds.
# Arguments: the address and the port to listen on.
import socket
import sys

server = socket.create_server((sys.argv[1], int(sys.argv[2])))
server.settimeout(15)
client = server.accept()[0]
client.recv(65536)
client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n42")
