// Prints the body of each URL, or that it was refused. A wss:// URL is sent one message, which it echoes.
import { once } from "node:events";

for (const url of process.argv.slice(2)) {
  if (url.startsWith("wss:")) {
    const socket = new globalThis.WebSocket(url);
    await once(socket, "open");
    socket.send("echoed");
    console.log((await once(socket, "message"))[0].data);
  } else {
    process.stdout.write(await fetch(url).then((reply) => reply.text(), () => "refused\n"));
  }
}
