// Numbers, as the page shows them.

import { h } from "./dom.js";

const formatter = (options) => new Intl.NumberFormat("en", options).format;
const TWO_PLACES = { minimumFractionDigits: 2, maximumFractionDigits: 2 };
const withSign = formatter({ ...TWO_PLACES, signDisplay: "exceptZero" });
const twoPlaces = formatter(TWO_PLACES);

export const count = formatter({ maximumFractionDigits: 1 });
export const percent = formatter({ style: "percent" });
export const stars = (value) => (value === null ? "–" : twoPlaces(value));
export const day = (time) => (time === null ? "undated" : time.slice(0, 10));
export const signed = (value) => withSign(value).replace("-", "−");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const direction = (value) => (value >= 0.005 ? "up" : value <= -0.005 ? "down" : "level");
export const change = (value) => h(`span.${direction(value)}`, signed(value));
