// The form that starts a class's tests.

import { $, count, element } from "./common.js";

let visit; // With the count of edits, it makes the idempotency key: a form that is sent twice starts one class.
let edits = 0;

export function prepareForm(bank, roster) {
  visit = crypto.getRandomValues(new BigUint64Array(2)).join("-");
  $("new").reset();
  const concepts = bank.concepts.filter((concept) => concept.multiple_choice).sort((a, b) => a.name.localeCompare(b.name));
  $("bank").textContent = `Each student gets their own choice of ${count(bank.multiple_choice, "question")} on ${count(concepts.length, "concept")}.`;
  $("chosen").textContent = "all";
  $("concepts").replaceChildren(
    ...concepts.map(({ concept, name }) => element("label", {}, element("input", { type: "checkbox", value: concept }), name)),
  );

  const classes = [...new Set(roster.map((row) => row.class).filter(Boolean))].sort();
  $("roster-field").hidden = !classes.length;
  $("roster").replaceChildren(new Option("Choose…", ""), ...classes.map((name) => new Option(name, name)));
  $("roster").onchange = ({ target: { value } }) => {
    const members = roster.filter((row) => row.class === value);
    $("students").value = members.map(({ student, name }) => (name ? `${student}\t${name}` : student)).join("\n");
    if (!$("name").value || classes.includes($("name").value)) $("name").value = value;
  };
}

const chosenConcepts = () => [...$("concepts").querySelectorAll(":checked")].map((box) => box.value);

export function readForm() {
  const students = $("students").value.split("\n").filter((line) => line.trim()).map((line) => {
    const [student, ...name] = line.trim().split("\t");
    return { student, name: name.join(" ").trim() || undefined };
  });
  const concepts = chosenConcepts();
  const options = { max_questions: $("length").valueAsNumber, concepts: concepts.length ? concepts : undefined };
  return { body: { name: $("name").value, students, options, hours: Number($("hours").value) }, key: `${visit}-${edits}` };
}

$("new").oninput = () => {
  edits++;
  $("chosen").textContent = chosenConcepts().length || "all";
};
