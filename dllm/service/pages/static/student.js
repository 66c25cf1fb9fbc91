// The student's page. The service holds all of the test's state, and the link's fragment holds its token.

import { $, attempt, call, count, element, show } from "./common.js";
import { level, profile, toPractise, worthShowing } from "./mastery.js";

const LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const LONG_TEXT = 160;

const token = location.hash.slice(1);
let test;

function render() {
  $("student").textContent = test.name;
  if (test.result) showResult(test.result);
  else if (test.next.number === 1 && history.state !== "started") showWelcome();
  else showQuestion(test.next);
}

function showWelcome() {
  $("length").textContent = count(test.max_questions, "question");
  show("welcome");
}

function showQuestion({ number, text, options }) {
  $("count").textContent = `Question ${number} of at most ${test.max_questions}`;
  $("progress").value = (number - 1) / test.max_questions;
  $("text").textContent = text;
  $("text").classList.toggle("long", text.length > LONG_TEXT);
  $("options").replaceChildren(
    ...options.map((option, index) =>
      element(
        "label",
        { className: "option" },
        element("input", { type: "radio", name: "option", value: index, required: true }),
        element("kbd", { ariaHidden: "true" }, LETTERS[index] ?? "·"),
        element("span", { dir: "auto" }, option),
      ),
    ),
  );
  show("question");
}

function showResult({ mastery, practice }) {
  const shown = worthShowing(mastery);
  const known = shown.some((row) => row.answers);
  const secure = shown.filter((row) => level(row) === "secure").length;
  const names = toPractise({ mastery, practice });
  $("answered").textContent = `Test finished · ${count(test.answered, "answer")}`;
  $("summary").textContent = !known
    ? "There are no answers to go by yet."
    : secure
      ? `You are secure in ${secure} of ${count(shown.length, "concept")}.`
      : "Here is where you stand today, and where to start.";
  $("picture").hidden = !known;
  $("advice").hidden = !known || !names.length;
  $("practice").replaceChildren(...names.map((name) => element("li", {}, name)));
  $("profile").replaceChildren(...profile(mastery));
  show("result");
}

/** Reads the test, after giving an answer if there is one. */
function advance(answer) {
  return attempt(async () => {
    try {
      test = await (answer ? give(answer) : read());
      render();
    } catch (error) {
      if (![401, 404].includes(error.status)) throw error;
      show("closed");
    } finally {
      $("stuck").hidden = Boolean(test) || !$("closed").hidden;
    }
  });
}

const read = () => call(token, "GET", "v1/test");

async function give(answer) {
  try {
    return await call(token, "POST", "v1/test/answers", { exercise: test.next.exercise, ...answer });
  } catch (error) {
    if (error.status !== 409) throw error;
    return read(); // The test has moved on in another tab, or the teacher has ended it.
  }
}

$("start").onclick = () => {
  history.replaceState("started", "");
  render();
};
$("question").onsubmit = (event) => {
  event.preventDefault();
  advance({ option: test.next.options[$("options").querySelector(":checked").value] });
};
$("skip").onclick = ({ detail: clicks }) => {
  if (clicks < 2) advance({ skipped: true }); // A double click would skip the next question too.
};
$("retry").onclick = () => advance();

addEventListener("keydown", ({ key, ctrlKey, metaKey, altKey }) => {
  if ($("question").hidden || key.length > 1 || ctrlKey || metaKey || altKey) return;
  const input = $("options").querySelectorAll("input")[LETTERS.indexOf(key.toUpperCase())];
  input?.click();
  input?.focus();
});
addEventListener("hashchange", () => location.reload());
advance();
