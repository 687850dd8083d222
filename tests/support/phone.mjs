// isomorphic-git, called as the Obsidian plugin Git 2.39 calls it on a phone.
// Reads one command a line, as JSON, and answers each with a line.
import fs from "node:fs";
import readline from "node:readline";

const [library, dir] = process.argv.slice(2);
const git = (await import(library)).default;
const lines = readline.createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const say = (value) => console.log(JSON.stringify(value));
const author = { name: "Sam", email: "sam@example.org" };
let password, sent;

const http = {
  async request({ url, method, headers, body }) {
    const pieces = [];
    for await (const piece of body ?? []) pieces.push(piece);
    const whole = body && Buffer.concat(pieces);
    if (url.endsWith("/git-receive-pack")) sent = whole.length;
    const reply = await fetch(url, { method, headers: { ...headers, "User-Agent": "obsidian/1.9" }, body: whole });
    return {
      url,
      method,
      headers: Object.fromEntries(reply.headers),
      body: [Buffer.from(await reply.arrayBuffer())],
      statusCode: reply.status,
      statusMessage: reply.statusText,
    };
  },
};
const repo = { fs, dir, http, onAuth: () => ({ username: "me", password }) };
const head = () => git.resolveRef({ ...repo, ref: "HEAD" });

const commands = {
  async signIn({ token }) {
    password = token;
  },

  clone: ({ url, depth }) => git.clone({ ...repo, url, depth }),

  async commit({ paths, settles }) {
    for (const filepath of paths) await (fs.existsSync(`${dir}/${filepath}`) ? git.add : git.remove)({ ...repo, filepath });
    return git.commit({ ...repo, author, message: "vault backup", parent: settles ? ["main", "origin/main"] : undefined });
  },

  async pull() {
    await git.fetch({ ...repo, remote: "origin" });
    const merged = await git.merge({ ...repo, author, ours: "main", theirs: "origin/main", abortOnConflict: false });
    if (!merged.alreadyMerged) await git.checkout({ ...repo, ref: "main", remote: "origin" });
    return merged;
  },

  async push({ pauses, branch }) {
    const onPrePush = async () => {
      if (pauses) {
        say({ paused: true });
        await lines.next();
      }
      return true;
    };
    await git.push({ ...repo, remote: "origin", remoteRef: branch, onPrePush });
    return { commit: await head(), sent };
  },
};

for (let line; !(line = await lines.next()).done; ) {
  const { command, ...given } = JSON.parse(line.value);
  await commands[command](given).then(
    (result) => say({ result: result ?? null }),
    (error) => say({ error: `${error.code}: ${error.message}` }),
  );
}
