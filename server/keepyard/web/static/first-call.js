// Shows when an agent's first call reaches a new vault.
import { request, showTimes, vault } from "./common.js";

const PAUSE_MILLISECONDS = 1500;
const status = document.getElementById("first-call");

while (status.querySelector("[data-waiting]")) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MILLISECONDS));
  if (document.hidden) continue;
  try {
    const answer = await (await request(`${vault}/first-call`)).text();
    // A screen reader announces each change, so only the last is made.
    if (!answer.includes("data-waiting")) status.innerHTML = answer;
  } catch (error) {
    // A server that cannot be reached may come back. A refusal is final.
    if (error.body?.code < 500) break;
  }
}
showTimes(status);
