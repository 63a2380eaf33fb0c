// The official client. Each line of input is {say, resume}; each line of output is the agent after that run.
const { HttpAgent } = require("@ag-ui/client");
const [url, credential] = process.argv.slice(2);
const agent = new HttpAgent({ url, threadId: "thread", headers: { Authorization: `Bearer ${credential}` } });

(async () => {
  for await (const line of require("node:readline").createInterface({ input: process.stdin })) {
    const { say, resume } = JSON.parse(line);
    if (say) agent.addMessage({ id: crypto.randomUUID(), role: "user", content: say });
    let error = null;
    const onRunErrorEvent = ({ event }) => void (error = event.code);
    const ran = await agent.runAgent({ resume }, { onRunErrorEvent }).catch((it) => void (error ??= String(it)));
    console.log(JSON.stringify({ messages: agent.messages, interrupts: agent.pendingInterrupts, run: ran?.result, error }));
  }
})();
