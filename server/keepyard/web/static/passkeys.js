// Fetches a challenge, has the browser make or use a passkey, and sends the form with its answer.
import { element, request } from "./common.js";

const form = document.querySelector("[data-passkey]");
const MESSAGES = {
  NotAllowedError: "That was cancelled, or took too long. Try again when you are ready.",
  InvalidStateError: "This device already has a passkey for your account.",
  NotSupportedError: "This device cannot make a passkey. Try a phone or a security key.",
  ConstraintError: "This device needs a screen lock or PIN before it can hold a passkey.",
};

// Browsers have JSON helpers for this, but not on the credentials that some password managers return.
const toBytes = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const toText = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
const withBytes = (named) => ({ ...named, id: toBytes(named.id) });

async function answer() {
  const body = new URLSearchParams({ password: form.elements.password?.value ?? "" });
  const options = await (await request(`${form.action}/options`, { method: "POST", body })).json();
  const publicKey = { ...options, challenge: toBytes(options.challenge) };
  if (options.user) Object.assign(publicKey, { user: withBytes(options.user), excludeCredentials: options.excludeCredentials.map(withBytes) });
  const { id, type, response } = await navigator.credentials[options.user ? "create" : "get"]({ publicKey });
  const parts = options.user ? ["attestationObject"] : ["authenticatorData", "signature", "userHandle"];
  const encoded = ["clientDataJSON", ...parts].map((name) => [name, toText(response[name])]);
  return JSON.stringify({ id, rawId: id, type, response: Object.fromEntries(encoded) });
}

function showProblem(error) {
  const message = element("p", { id: "passkey-error", className: "field-error", role: "alert" }, MESSAGES[error.name] ?? error.message);
  form.append(message);
  if (error.body?.code !== 403 || !form.elements.csrf) return;
  // A page that was opened just after signing in has no field for the password, which is needed by now.
  if (!form.elements.password) {
    const field = element("input", { type: "password", name: "password", required: true, autocomplete: "current-password" });
    form.querySelector("button").before(element("label", {}, "Your password ", field));
  }
  form.elements.password.ariaInvalid = "true";
  form.elements.password.setAttribute("aria-describedby", message.id);
  form.elements.password.focus();
}

let asking = false;
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  // The guard against repeats in forms.js is not needed, and would count this unsent form as sent.
  event.stopPropagation();
  if (asking) return;
  asking = true;
  document.getElementById("passkey-error")?.remove();
  form.elements.password?.removeAttribute("aria-invalid");
  try {
    form.elements.answer.value = await answer();
    form.submit();
  } catch (error) {
    showProblem(error);
  } finally {
    asking = false;
  }
});

const home = new URL(form.dataset.passkey).origin;
const say = (...words) => form.replaceWith(element("p", {}, element("small", {}, ...words)));
if (location.origin !== home) say("Passkeys work only at ", element("a", { href: home + location.pathname }, home), ".");
else if (!window.PublicKeyCredential) say("This browser cannot use passkeys.");
else form.hidden = false;
