// Takes one job through its life with a Redis client as it comes, and prints what it saw as JSON.
// Usage: node lifecycle.js ioredis|redis PORT

const host = "127.0.0.1";

const connectors = {
  async ioredis(port) {
    const { Redis } = await import("ioredis");
    const client = new Redis({ host, port });
    client.on("error", (error) => { throw error; });
    const multi = async (commands) => {
      const outcomes = await client.multi(commands.map((words) => ["call", ...words])).exec();
      return outcomes.map(([, reply]) => reply);
    };
    return { call: (...words) => client.call(...words), multi, close: () => client.quit() };
  },
  async redis(port) {
    const { createClient } = await import("redis");
    const client = await createClient({ socket: { host, port } }).connect();
    const multi = (commands) =>
      commands.reduce((all, words) => all.addCommand(words), client.multi()).exec();
    return { call: (...words) => client.sendCommand(words), multi, close: () => client.close() };
  },
};

const [library, port] = process.argv.slice(2);
const { call, multi, close } = await connectors[library](Number(port));

const id = await call("ADDJOB", "mail", "héllo", "0");
const [[, , body, , token]] = await call("GETJOB", "WITHLEASE", "FROM", "mail");
await call("FINISH", token, "RESULT", body.toUpperCase());
const add = ["ADDJOB", "sms", "x", "0"];
console.log(JSON.stringify({
  outcome: await call("WAITJOB", id, "0"),
  empty: await call("GETJOB", "NOHANG", "FROM", "mail"),
  added: (await multi([add, add, ["QLEN", "sms"]]))[2],
  refusal: await call("SHOW", "nonsense").catch((error) => error.message.split(" ")[0]),
}));
await close();
