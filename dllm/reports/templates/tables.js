// Long tables start short, and can be searched and sorted. Without scripts they are simply whole.
const plain = text => text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
for (const table of document.querySelectorAll("table[data-first]")) {
  const body = [...table.tBodies].at(-1), holder = table.closest(".wide");
  const add = (parent, tag, properties) => parent.appendChild(Object.assign(document.createElement(tag), properties));
  let rows = [...body.rows].map(row => ({ row, text: plain(row.dataset.find ?? row.textContent) }));
  let limit = Number(table.dataset.first);

  const above = document.createElement("div"), below = document.createElement("div");
  above.className = "tools screen";
  below.className = "tools soft";
  holder.before(above);
  holder.after(below);
  const search = add(above, "input", { type: "search", placeholder: table.dataset.search, ariaLabel: table.dataset.search });
  const count = add(below, "span", { role: "status" });
  const more = add(below, "button", { className: "screen", textContent: "Show more" });
  above.hidden = rows.length < 15;

  const show = () => {
    const found = rows.filter(({ text }) => text.includes(plain(search.value.trim())));
    body.replaceChildren(...found.slice(0, limit).map(({ row }) => row));
    const shown = body.rows.length;
    count.textContent = shown ? `Showing ${shown.toLocaleString("en")} of ${found.length.toLocaleString("en")}.` : "Nothing matches.";
    more.hidden = shown === found.length;
    below.hidden = shown > 0 && more.hidden;
  };
  search.oninput = show;
  more.onclick = () => { limit *= 5; show(); };

  const headings = [...table.tHead.rows[0].cells], words = new Intl.Collator(undefined, { numeric: true });
  table.classList.add("sortable");
  headings.forEach((heading, column) => {
    const text = ({ row }) => row.cells[column].textContent.trim();
    const number = each => parseFloat(text(each).replace("\u2212", "-").replace(/[,\u25bc]/g, ""));
    heading.tabIndex = 0;
    heading.onkeydown = event => event.key === "Enter" && heading.click();
    heading.onclick = () => {
      const sign = heading.ariaSort === "ascending" ? -1 : 1;
      for (const other of headings) other.ariaSort = null;
      heading.ariaSort = sign > 0 ? "ascending" : "descending";
      rows.sort((one, other) => sign * (number(one) - number(other) || words.compare(text(one), text(other))));
      show();
    };
  });
  show();
}
