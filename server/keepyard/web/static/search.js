// Search as you type.
import { latest, request, vault } from "./common.js";

const form = document.getElementById("search");
form.addEventListener(
  "input",
  latest(async (signal) => {
    const address = `${vault}/search?${new URLSearchParams(new FormData(form))}`;
    document.getElementById("results").innerHTML = await (await request(address, { signal })).text();
    history.replaceState(null, "", address);
  }),
);
