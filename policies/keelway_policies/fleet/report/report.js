// Shows what the address asks for: the dialog to `open`, and the projects to `show`, `find` or take from one `team`.

const FIRST_ROWS = 8;
const filters = document.querySelectorAll(".filters [name]");

// A long table is cut short until the address has `all` of it.
function showRows(section, isWhole, fits = () => true) {
  const rows = [...section.querySelectorAll("tbody tr")], fitting = rows.filter(fits);
  const shown = new Set(isWhole ? fitting : fitting.slice(0, FIRST_ROWS));
  for (const row of rows) row.hidden = !shown.has(row);
  const more = section.querySelector(".more");
  if (more === document.activeElement) fitting[FIRST_ROWS]?.querySelector("a").focus();
  more.hidden = shown.size === fitting.length;
  more.textContent = `Show all ${fitting.length}`;
  return fitting.length;
}

function showProjects(state) {
  const { show, team, find = "" } = state;
  const count = showRows(document.getElementById("projects"), state.all === "projects" || show || team, ({ dataset }) =>
    (!show || dataset.filters.split(" ").includes(show)) &&
    (!team || dataset.team === team) &&
    dataset.name.toLowerCase().includes(find.trim().toLowerCase()));
  document.querySelector(".nothing").hidden = count > 0;
  for (const filter of filters) filter.value = state[filter.name] ?? "";
}

const dialogs = [...document.querySelectorAll("dialog")];
let isFirst = true;
address.watch((state, changes) => {
  for (const dialog of dialogs) if (dialog.open && dialog.dataset.key !== state.open) dialog.close();
  showProjects(state);
  for (const section of document.querySelectorAll(".cut-short")) showRows(section, state.all === section.id);
  const wanted = dialogs.find((it) => it.dataset.key === state.open);
  if (wanted && !wanted.open) wanted.showModal();

  const asked = isFirst ? state : changes;
  const target = asked.pick || asked.view ? "lineage" : (asked.show || asked.team) && "projects";
  if (target) document.getElementById(target)?.scrollIntoView({ block: isFirst ? "start" : "nearest" });
  isFirst = false;
});

for (const filter of filters) {
  const isTyped = filter.type === "search";
  filter.oninput = () => address.go({ [filter.name]: filter.value }, { replace: isTyped && filter.name in address.read() });
}

for (const dialog of dialogs) {
  // Escape closes it. So does a click beside it, whose target is the dialog itself.
  dialog.onclose = () => !dialog.open && address.read().open === dialog.dataset.key && address.go({ open: "" });
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
}
