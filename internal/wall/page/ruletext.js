// Lines and zones as the text of their parameters: NAME = X,Y X,Y ... [classes=a,b] [dwell=60s].

export const paramOf = { line: "lines", zone: "zones" };
export const fewestCorners = { line: 2, zone: 3 };

const isComment = (text) => text.trim().startsWith("#");
// A graph's list of rules arrives joined by commas.
const between = /;|,(?=[^,;=]+=\s*[\d.]+,[\d.]+\s)/;

// Each rule keeps its text until it is changed. One that is not understood has that and no corners.
export function parse(kind, text) {
  const lines = text.split(/[\r\n]/);
  const parts = lines.flatMap((line) => (isComment(line) ? line : line.split(between))).map((part) => part.trim());
  return parts.filter(Boolean).map((part) => ({ kind, text: part, ...understand(kind, part) }));
}

function understand(kind, text) {
  const [, name, body] = text.match(/^([^=]+)=(.*)$/) ?? [];
  if (!name || isComment(text)) return null;
  // A class may have a space in its name, so an option lasts until the next.
  const [points, ...settings] = body.trim().split(/\s+(?=\w+=)/);
  const corners = points.split(/\s+/).map((point) => point.split(",").map((n) => (n ? Number(n) : Number.NaN)));
  const sound = corners.every((corner) => corner.length === 2 && corner.every((n) => n >= 0 && n <= 1));
  if (!sound || corners.length < fewestCorners[kind]) return null;
  const options = new Map(settings.map((setting) => setting.split(/=(.*)/, 2)));
  return options.size === settings.length ? { name: name.trim(), corners, options } : null;
}

export function format(rules) {
  const texts = rules.map(({ text, name, corners, options }) => {
    if (text !== undefined) return text.trim();
    const points = corners.map((corner) => corner.map((n) => Number(n.toFixed(4))).join(","));
    const settings = [...options].filter(([, value]) => value).map((setting) => setting.join("="));
    return [name, "=", ...points, ...settings].join(" ");
  });
  return texts.filter(Boolean).join(texts.some(isComment) ? "\n" : "; ");
}

// A rule's counts in words, as in "in 3 · out 1".
export function countsOf({ kind, counts }) {
  return kind === "line" ? `in ${counts?.in ?? 0} · out ${counts?.out ?? 0}` : `${counts?.inside ?? 0} inside`;
}
