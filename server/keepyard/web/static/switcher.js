// The quick switcher. It is loaded when it is first opened.
import { request, vault } from "./common.js";
import { picker } from "./picker.js";

picker(
  document.getElementById("quick-open"),
  async (q, signal) => (await request(`${vault}/switcher?${new URLSearchParams({ q })}`, { signal })).json(),
  ({ press }, event) => {
    if (!press) return;
    event.preventDefault();
    document.querySelector(press).click();
  },
);
