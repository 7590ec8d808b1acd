// Restate's SDK and ingress, on loopback.

import { once } from "node:events";
import http from "node:http";
import http2 from "node:http2";

/** Serves the service that `define` makes with the SDK, in this process, and registers it. */
export async function deploy(admin, define) {
  const restate = await import("@restatedev/restate-sdk");
  const handler = restate.createEndpointHandler({ services: [define(restate)], logger() {} });
  const server = http2.createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  await post(admin, "/deployments", { uri: `http://127.0.0.1:${server.address().port}` });
}

const agent = new http.Agent({ keepAlive: true });

/** Restate's own client uses `fetch`, which takes more of the shared cores than this does. */
export async function post(port, path, body) {
  const headers = { "content-type": "application/json" };
  const request = http.request({ host: "127.0.0.1", port, path, agent, method: "POST", headers });
  const [reply] = await once(request.end(JSON.stringify(body)), "response");
  const text = Buffer.concat(await reply.toArray()).toString();
  if (reply.statusCode >= 300) throw new Error(`${path} got ${reply.statusCode}: ${text}`);
  return JSON.parse(text);
}
