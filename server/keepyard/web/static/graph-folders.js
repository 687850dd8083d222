// Which colour each note has in the graph.
const COLOURS = 7;

/** Give each note a `group`, and return the groups, the largest first. Small folders share the last. */
export function groupByFolder(nodes) {
  const notes = nodes.filter((node) => !node.memory);
  // A folder that holds nearly everything would make the graph one colour, so its subfolders are told apart.
  let opened = "";
  let folders;
  for (;;) {
    const folderOf = ({ path }) => path.slice(0, path.indexOf("/", path.startsWith(opened) ? opened.length : 0) + 1);
    folders = [...Map.groupBy(notes, (note) => folderOf(note) || (note.path.startsWith(opened) ? opened : ""))];
    folders.sort(([, some], [, others]) => others.length - some.length);
    const [largest, members] = folders[0] ?? [opened];
    if (largest.length <= opened.length || members.length < 0.75 * notes.length) break;
    opened = largest;
  }
  const named = folders.filter(([folder]) => folder).slice(0, COLOURS);
  const others = folders.filter((folder) => !named.includes(folder));
  const groups = [
    ...named.map(([folder, members], place) => ({ name: folder.slice(0, -1).split("/").pop(), colour: `folder-${place}`, members })),
    { name: "Memories", colour: "agent", members: nodes.filter((node) => node.memory) },
    { name: others.some(([folder]) => folder) ? "Elsewhere" : "In no folder", colour: "muted", members: others.flatMap(([, members]) => members) },
  ].filter(({ members }) => members.length);
  for (const group of groups) for (const node of group.members) node.group = group;
  return groups;
}
