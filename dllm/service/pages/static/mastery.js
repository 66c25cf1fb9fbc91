// How mastery is put into words and pictures, the same for students and teachers.

import { element } from "./common.js";

const SURE = 0.75;
const FEW_CONCEPTS = 24;
const MOST_TO_PRACTISE = 3;

export const LEVELS = { secure: "Secure", unsure: "Not sure yet", weak: "Needs practice" };
export const level = ({ p_mastered }) => (p_mastered >= SURE ? "secure" : p_mastered <= 1 - SURE ? "weak" : "unsure");
export const percent = (share) => `${Math.round(share * 100)}%`;
export const range = ({ low, high }) => `${Math.round(low * 100)}–${percent(high)}`;
export const chip = (name, ...content) => element("span", { className: `chip ${name}` }, ...content);

/** Of a large curriculum, only the concepts that have answers are worth a reader's time. */
export const worthShowing = (concepts) => concepts.filter((row) => row.answers || concepts.length <= FEW_CONCEPTS);

export const toPractise = ({ mastery, practice }) =>
  practice.slice(0, MOST_TO_PRACTISE).map((id) => mastery.find((row) => row.concept === id).name);

/** One student's concepts, in a section for each level. */
export function profile(rows) {
  const strongestFirst = worthShowing(rows).sort((a, b) => b.mastery - a.mastery);
  return Object.entries(LEVELS).flatMap(([name, label]) => {
    const lines = strongestFirst.filter((row) => level(row) === name).map(line);
    const heading = element("h3", {}, chip(name, label));
    const list = element("ul", { className: `mastery ${name}` }, ...lines);
    return lines.length ? [element("section", { className: "stack" }, heading, list)] : [];
  });
}

function line(row) {
  const scale = element("div", { className: "scale" });
  for (const point of ["low", "mastery", "high"]) scale.style.setProperty(`--${point}`, percent(row[point]));
  const inferred = row.answers ? "" : element("small", {}, " not asked");
  const figures = element("span", {}, element("small", {}, `${range(row)}\u2002`), element("b", {}, percent(row.mastery)));
  return element("li", {}, element("span", {}, element("bdi", {}, row.name), inferred), figures, scale);
}
