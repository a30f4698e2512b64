// The servers of `run`, on every address of its network namespace. Each HTTP request becomes a line of
// the file `seen`, with its Authorization or X-Key header. No reply repeats that header.
import { createHash } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { appendFileSync, readFileSync } from "node:fs";
import http from "node:http";
import http2 from "node:http2";
import net from "node:net";

const WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
// An A record for the name in the question.
const LOOPBACK_RECORD = Buffer.from("c00c000100010000003c00047f000001", "hex");
let heldReply;

function note({ headers, httpVersion, url }) {
  const key = headers.authorization ?? headers["x-key"] ?? "none";
  appendFileSync("seen", `${headers.host ?? headers[":authority"]} ${httpVersion} ${url.split("?")[0]} ${key}\n`);
}

async function answer(request, reply) {
  note(request);
  if (request.url === "/redirect") {
    reply.writeHead(302, { location: "https://other.test/redirected" }).end();
  } else if (request.url === "/stream") {
    // The reply ends only once the client has seen its start and asked for /finish.
    heldReply = reply;
    reply.write("first\n");
  } else if (request.url === "/finish") {
    heldReply.end("last\n");
    reply.end();
  } else if (request.url === "/digest") {
    const hash = createHash("sha256");
    for await (const chunk of request) hash.update(chunk);
    reply.end(`${hash.digest("hex")}\n`);
  } else if (request.url === "/close") {
    reply.writeHead(200, { connection: "close" }).end("closed\n");
  } else if (request.url.startsWith("/repo/info/refs")) {
    reply.end(`${"1".repeat(40)}\trefs/heads/main\n`);
  } else if (request.url.endsWith("/@v/list")) {
    reply.end("v1.0.0\n");
  } else if (request.url.endsWith(".info")) {
    reply.end('{"Version": "v1.0.0"}');
  } else {
    reply.end("hello\n");
  }
}

// Echoes one short text frame of a WebSocket.
function upgrade(request, socket) {
  note(request);
  const accept = createHash("sha1").update(request.headers["sec-websocket-key"] + WEBSOCKET_GUID).digest("base64");
  socket.write(`HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  socket.on("error", () => {}).once("data", (frame) => {
    const text = frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)]);
    socket.end(Buffer.concat([Buffer.from([0x81, text.length]), text]));
  });
}

function secureServer(name) {
  const options = { key: readFileSync(`${name}.key`), cert: readFileSync(`${name}.pem`), allowHTTP1: true };
  return http2.createSecureServer(options, answer).on("upgrade", upgrade);
}

// Notes each name, and replies that it does not exist. Those under abx.test lead to 127.0.0.1.
const dns = createSocket("udp4", (query, client) => {
  const name = query.subarray(13, -5).toString("latin1").replace(/[^\w-]/g, ".");
  appendFileSync("queries", `${name}\n`);
  const exists = name.endsWith(".abx.test");
  const hasRecord = exists && query.readUInt16BE(query.length - 4) === 1;
  query.writeUInt16BE(exists ? 0x8180 : 0x8183, 2);
  query.writeUInt16BE(Number(hasRecord), 6);
  dns.send([query, hasRecord ? LOOPBACK_RECORD : Buffer.alloc(0)], client.port, client.address);
});

const servers = [
  dns.bind(53, "127.0.0.1"),
  http.createServer(answer).listen(80),
  http.createServer(answer).listen(8080),
  ...["192.0.2.10", "192.0.2.11", "2001:db8::10"].map((address) => secureServer("site").listen(443, address)),
  secureServer("untrusted").listen(443, "192.0.2.12"),
  // Speaks first, as SSH and SMTP do, and then echoes.
  net.createServer((socket) => socket.on("error", () => {}).pipe(socket).write("welcome\n")).listen(7),
];
await Promise.all(servers.map((server) => once(server, "listening")));
console.log("ready");
