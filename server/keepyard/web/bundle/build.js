// Bundles the scripts that need npm packages into ../static/vendor, with those packages' licences beside them.
import { build } from "esbuild";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";

const outdir = "../static/vendor";
const options = { bundle: true, minify: true, format: "esm", target: "es2022", metafile: true, outdir };
const { metafile } = await build({ ...options, entryPoints: ["editor.js", "layout.js"] });

const packages = new Set(Object.keys(metafile.inputs).map((file) => file.match(/^node_modules\/(@[^/]+\/)?[^/]+/)?.[0]));
const notices = [...packages].filter(Boolean).sort().map((folder) => {
  const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${folder.slice("node_modules/".length)}\n\n${licence ? readFileSync(`${folder}/${licence}`, "utf8") : ""}`;
});
writeFileSync(`${outdir}/licences.txt`, notices.join("\n\n"));
