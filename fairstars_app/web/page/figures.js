// Numbers, as the page shows them. The server has rounded them, as it does for the commands.

import { h } from "./dom.js";

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const places = (digits) => ({ minimumFractionDigits: digits, maximumFractionDigits: digits });
const twoPlaces = formatter(places(2));

export const count = formatter({ maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent" });
export const fixed = (value) => (value === null ? "–" : twoPlaces(value));
export const day = (time) => (time === null ? "undated" : time.slice(0, 10));
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const signed = (value, digits = 2) =>
  formatter({ ...places(digits), signDisplay: "exceptZero" })(value).replace("-", "−");
export const direction = (value) => (value > 0 ? "up" : value < 0 ? "down" : "level");
export const change = (value, digits) => h(`span.${direction(value)}`, signed(value, digits));
