// Students' pages lie in this one, in compressed packs. The address says which are open: #student-3, or #student-3,4,5.
const packs = document.querySelectorAll("script[data-pack]"), viewer = document.getElementById("viewer");
const sheets = document.getElementById("sheets"), packSize = Number(viewer.dataset.packSize), unpacked = [];
const title = document.title;

async function sheet(student) {
  const pack = Math.floor(student / packSize);
  if (!unpacked[pack]) {
    const bytes = Uint8Array.from(atob(packs[pack].textContent), letter => letter.charCodeAt(0));
    unpacked[pack] = new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  }
  return (await unpacked[pack])[student % packSize];
}

async function follow() {
  const students = location.hash.match(/^#student-([\d,]+)$/)?.[1].split(",") ?? [];
  sheets.innerHTML = (await Promise.all(students.map(sheet))).join("");
  viewer.hidden = !students.length;
  document.getElementById("page").hidden = !viewer.hidden;
  document.getElementById("save").hidden = students.length !== 1;
  document.title = students.length === 1 ? sheets.querySelector("h1").textContent : title;
  if (students.length) scrollTo(0, 0);
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

document.addEventListener("click", event => {
  const link = event.target.closest("a[data-student]");
  if (!link) return;
  event.preventDefault();
  location.hash = `student-${link.dataset.student}`;
});
document.getElementById("open-listed").onclick = () => {
  location.hash = `student-${[...document.querySelectorAll("#students a[data-student]")].map(link => link.dataset.student)}`;
};
document.getElementById("print").onclick = () => print();
document.getElementById("save").onclick = () => {
  // The head holds only the title and the styles.
  const page = `<!doctype html><html lang="en">${document.head.outerHTML}<body><main>${sheets.innerHTML}</main></body></html>`;
  const href = URL.createObjectURL(new Blob([page], { type: "text/html" }));
  Object.assign(document.createElement("a"), { href, download: `${document.title}.html` }).click();
};
addEventListener("hashchange", follow);
follow();
