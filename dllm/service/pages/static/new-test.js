// The form that starts a class's tests.

import { $, count, element } from "./common.js";

const EVERYONE = "Everyone";
const LARGEST_CLASS = 1000;
const MOST_NOTED = 8;

let visit; // With the count of edits, it makes the idempotency key: a form that is sent twice starts one class.
let edits = 0;
let known = []; // The model's roster.

export function prepareForm(bank, roster) {
  visit = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  known = roster;
  $("new").reset();
  noteStrangers();
  const concepts = bank.concepts.filter((concept) => concept.multiple_choice).sort((a, b) => a.name.localeCompare(b.name));
  $("bank").textContent = `Each student's test is chosen from ${count(bank.multiple_choice, "question")} on ${count(concepts.length, "concept")}.`;
  $("chosen").textContent = "all";
  $("concepts").replaceChildren(
    ...concepts.map(({ concept, name }) => element("label", {}, element("input", { type: "checkbox", value: concept }), name)),
  );

  const classes = [...new Set(roster.map((row) => row.class).filter(Boolean))].sort();
  const choices = classes.length || !roster.length || roster.length > LARGEST_CLASS ? classes : [EVERYONE];
  $("roster-field").hidden = !choices.length;
  $("roster").replaceChildren(new Option("Choose…", ""), ...choices.map((name) => new Option(name, name)));
  $("roster").onchange = ({ target: { value } }) => {
    const members = roster.filter((row) => (classes.length ? row.class : EVERYONE) === value);
    $("students").value = members.map(({ student, name }) => (name && name !== student ? `${student}\t${name}` : student)).join("\n");
    if (!$("name").value || classes.includes($("name").value)) $("name").value = value;
    noteStrangers();
  };
}

const chosenConcepts = () => [...$("concepts").querySelectorAll(":checked")].map((box) => box.value);

const listedStudents = () =>
  $("students").value.split("\n").filter((line) => line.trim()).map((line) => {
    const [student, ...name] = line.trim().split("\t");
    return { student: student.trim(), name: name.join(" ").trim() || undefined };
  });

/** A mistyped name would start from nothing, and nobody would notice. */
function noteStrangers() {
  const ids = new Set(known.map((row) => row.student));
  const strangers = listedStudents().map((row) => row.student).filter((student) => !ids.has(student));
  const alike = new Intl.Collator(undefined, { sensitivity: "base" }).compare;
  const noted = strangers.slice(0, MOST_NOTED).map((typed) => {
    const near = known.filter((row) => !alike(typed, row.student) || !alike(typed, row.name ?? ""));
    return near.length ? `${typed} (did you mean ${near.map((row) => row.student).join(" or ")}?)` : typed;
  });
  const more = strangers.length > MOST_NOTED ? ` and ${strangers.length - MOST_NOTED} more` : "";
  const note = strangers.length ? `The model has no earlier marks for ${noted.join(", ")}${more}.` : "";
  $("strangers").textContent = known.length ? note : "This model holds nobody's earlier marks. To use them, serve its folder.";
}

export function readForm() {
  const students = listedStudents();
  const concepts = chosenConcepts();
  const options = { max_questions: $("length").valueAsNumber, concepts: concepts.length ? concepts : undefined };
  return { body: { name: $("name").value, students, options, hours: Number($("hours").value) }, key: `${visit}-${edits}` };
}

$("new").oninput = () => {
  edits++;
  noteStrangers();
  $("chosen").textContent = chosenConcepts().length || "all";
};
