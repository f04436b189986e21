// Runs one turn of a local Cursor agent through the SDK's public interface. drive_cursor.py starts this.
import { createRequire } from "node:module";

const { Agent } = createRequire(`${process.argv[2]}/`)("@cursor/sdk");
const agent = await Agent.create({
  apiKey: "dummy-key",
  model: { id: "stand-in" },
  local: { cwd: process.cwd(), settingSources: ["project", "user"] },
});
const result = await (await agent.send("Run the scripted steps.")).wait();
console.log(JSON.stringify(result));
process.exit(result.status === "finished" ? 0 : 1);
