// A model's classes, in the order and the colours that the printed report has too.

import { get } from "./api.js";

export const NO_CLASSES = { classes: [], colours: [], ordered: false };

const legends = new Map();

export async function legendOf(modelId) {
  if (!modelId) return NO_CLASSES;
  if (!legends.has(modelId)) legends.set(modelId, await get(`models/${modelId}/legend`));
  return legends.get(modelId);
}
