// Handing each student the link to their test.

import { $, element, labelOf, moment, nameOf } from "./common.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\])$/;

export const linkOf = (test) => new URL(`test#${test.token}`, location).href;

export function showLinks(tests) {
  $("expiry").textContent = `Each link opens one student's test and nothing else, until ${moment(tests[0].token_expires_at)}.`;
  $("local").hidden = !LOOPBACK.test(location.hostname);
  $("link-list").replaceChildren(...tests.map((test) => line(test, labelOf(test, tests))));
  URL.revokeObjectURL($("download").href);
  $("download").href = URL.createObjectURL(spreadsheet(tests));
  $("links").showModal();
}

function line(test, name) {
  const field = element("input", { value: linkOf(test), readOnly: true, ariaLabel: `Link for ${name}` });
  const copy = element("button", { type: "button" }, "Copy");
  copy.onclick = () => {
    field.select();
    // The newer clipboard API is missing from pages that a school's network serves over plain HTTP.
    if (!document.execCommand("copy")) return;
    copy.textContent = "Copied";
    $("copied").textContent = `Copied the link for ${name}`;
    copy.focus();
  };
  const open = element("a", { href: linkOf(test), target: "_blank", rel: "noopener", ariaLabel: `Open the test of ${name}` }, "Open");
  return element("li", {}, element("bdi", {}, name), field, copy, open);
}

function spreadsheet(tests) {
  // The apostrophe keeps a spreadsheet from running a name as a formula.
  const cell = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const rows = [["student", "name", "link"], ...tests.map((test) => [test.student, nameOf(test), linkOf(test)])];
  return new Blob(["\uFEFF", ...rows.map((row) => `${row.map(cell).join(",")}\r\n`)], { type: "text/csv" });
}
