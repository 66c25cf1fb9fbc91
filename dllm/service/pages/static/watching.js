// Draws a class: who has got how far, and what they know.

import { $, count, element, labelOf, moment } from "./common.js";
import { linkOf } from "./links.js";
import { chip, level, LEVELS, percent, profile, range, toPractise, worthShowing } from "./mastery.js";

const MOST_COLUMNS = 40;

const asked = (test) => test.answered + test.skipped;

export function showProgress({ name, started_at, max_questions, tests }) {
  $("title").textContent = name;
  $("started").textContent = `${count(tests.length, "student")} · at most ${count(max_questions, "question")} · ${moment(started_at)}`;
  const open = tests.filter((test) => !test.stop_reason);
  const totals = {
    Finished: tests.length - open.length,
    Working: open.filter(asked).length,
    "Not started": open.filter((test) => !asked(test)).length,
    Answers: tests.reduce((sum, test) => sum + test.answered, 0),
  };
  $("totals").replaceChildren(
    ...Object.entries(totals).map(([label, total]) =>
      element("div", { className: "card" }, element("dt", {}, label), element("dd", {}, total)),
    ),
  );
  $("finish").hidden = !open.length;
}

/** Concepts come weakest first, in the summary and in the table alike. */
export function showMastery(group, { concepts, students }, choose) {
  const placed = concepts.map((concept, place) => ({ ...concept, place }));
  const shown = students.length ? worthShowing(placed).sort((a, b) => a.mastery - b.mastery) : [];
  $("waiting").hidden = Boolean(shown.length);
  $("by-concept").replaceChildren(...shown.map((concept) => shares(concept, students)));

  const columns = shown.slice(0, MOST_COLUMNS);
  $("cut").hidden = columns.length === shown.length;
  const headings = columns.map(({ name }) => element("th", { className: "concept", title: name }, element("span", {}, name)));
  $("columns").replaceChildren(element("th", {}, "Student"), element("th", {}, "Progress"), ...headings);
  const beliefs = new Map(students.map((student) => [student.id, student]));
  const focused = document.activeElement.id;
  $("tests").replaceChildren(
    ...group.tests.map((test) => {
      const label = labelOf(test, group.tests);
      const name = element("button", { id: `test-${test.id}`, onclick: () => choose(test, label) }, label);
      const belief = beliefs.get(test.id);
      const cells = columns.map(({ place }) => element("td", {}, belief ? cell(at(belief, place)) : ""));
      return element("tr", {}, element("th", { scope: "row" }, name), status(test, group.max_questions), ...cells);
    }),
  );
  $(focused)?.focus({ preventScroll: true });
}

const at = (belief, place) => Object.fromEntries(["mastery", "low", "high", "p_mastered"].map((name) => [name, belief[name][place]]));

function shares({ name, mastery, place }, students) {
  const levels = students.map((student) => level(at(student, place)));
  const parts = Object.keys(LEVELS).flatMap((each) => {
    const number = levels.filter((found) => found === each).length;
    const part = labelled(each, number);
    part.style.flexGrow = number;
    return number ? [part] : [];
  });
  const mean = element("b", { title: "The class's mean chance of a right answer" }, percent(mastery));
  return element("li", {}, element("bdi", {}, name), element("div", { className: "split" }, ...parts), mean);
}

const labelled = (name, figure) => chip(name, figure, element("span", { className: "unseen" }, ` ${LEVELS[name]}`));

function cell(row) {
  const title = `${LEVELS[level(row)]}: ${percent(row.mastery)}, likely ${range(row)}`;
  return Object.assign(labelled(level(row), Math.round(row.mastery * 100)), { title });
}

function status(test, most) {
  const say = (...content) => element("td", { className: "status" }, ...content);
  if (test.stop_reason) return say(test.answered ? `Finished · ${test.correct} of ${test.answered} right` : "Finished · no answers");
  if (!asked(test)) return say("Not started · ", element("a", { href: linkOf(test), target: "_blank", rel: "noopener" }, "Open test"));
  return say(`On question ${asked(test) + 1}`, element("progress", { value: asked(test) / most, ariaHidden: "true" }));
}

export function showStudent(label, session) {
  const known = session.mastery.some((row) => row.answers);
  const names = toPractise(session);
  $("detail-title").textContent = label;
  $("detail-advice").textContent = !known ? "There are no answers to go by yet." : names.length ? `Practise next: ${names.join(", ")}.` : "";
  $("detail-profile").replaceChildren(...(known ? profile(session.mastery) : []));
  $("detail").showModal();
}

$("legend").append(...Object.entries(LEVELS).map(([name, label]) => chip(name, label)));
