// Puts the OpenAPI schema into words.

import { element } from "./common.js";

const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<", maxItems: "at most", default: "default" };

/** A description's `backticks` mark code. */
export const prose = (text = "") =>
  element("p", {}, ...text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part)));

export const folded = (title, ...content) => element("details", {}, element("summary", {}, title), ...content);

/** The fields of an object, with those of the objects within it folded away. */
export function fields(schema, components) {
  const forms = (part) =>
    part.$ref ? forms(components.schemas[part.$ref.split("/").at(-1)]) : (part.anyOf?.flatMap(forms) ?? (part.type === "null" ? [] : [part]));
  const name = (form) =>
    form.enum?.join(" | ") ?? (form.items ? `list of ${forms(form.items).map(name).join(" or ")}` : (form.format ?? form.type ?? "any"));
  const bounds = (form) =>
    Object.entries(BOUNDS).filter(([key]) => (form[key] ?? null) !== null).map(([key, word]) => `${word} ${JSON.stringify(form[key])}`);

  const [{ properties = {}, required = [] }] = forms(schema);
  const lines = Object.entries(properties).map(([field, part]) => {
    const facts = new Set([forms(part).map(name).join(" or "), ...[part, ...forms(part)].flatMap(bounds)]);
    if (required.includes(field)) facts.add("required");
    const inner = forms(part).flatMap((form) => (form.items ? forms(form.items) : [form])).find((form) => form.properties);
    const heading = [element("b", {}, element("code", {}, field)), element("small", {}, [...facts].join(", "))];
    return element("li", {}, ...heading, prose(part.description), inner ? folded("Its fields", fields(inner, components)) : "");
  });
  return element("ul", { className: "fields" }, ...lines);
}
