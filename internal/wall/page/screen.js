// Draws a picture with its own boxes, and lines and zones, on a canvas of any size.

import { countsOf } from "./ruletext.js";

const palette = ["#3ee6a8", "#b6f05a", "#6cc4ff", "#ff8fb3", "#c9a7ff", "#ff9f5a", "#5ee7f0", "#ffc94d", "#f59bf0"];
const ruleColours = { line: "#ffd84d", zone: "#8fb8ff" };
const ink = "#0b0e14";
const surePoint = 0.3;

// Where a picture lies in a canvas, in CSS pixels.
export function fit({ clientWidth, clientHeight }, bitmap) {
  const scale = Math.min(clientWidth / bitmap.width, clientHeight / bitmap.height);
  const [width, height] = [bitmap.width * scale, bitmap.height * scale];
  return { left: (clientWidth - width) / 2, top: (clientHeight - height) / 2, width, height };
}

export function draw(canvas, { bitmap, found, rules }, large) {
  const dots = Math.min(devicePixelRatio, 2);
  // Setting the size also clears the canvas.
  canvas.width = Math.round(canvas.clientWidth * dots);
  canvas.height = Math.round(canvas.clientHeight * dots);
  if (!bitmap || !canvas.width) return;
  const pen = canvas.getContext("2d");
  const { left, top, width, height } = fit(canvas, bitmap);
  pen.scale(dots, dots);
  pen.translate(left, top);
  pen.drawImage(bitmap, 0, 0, width, height);

  const roomy = large && width > 600;
  const size = roomy ? 13 : 10;
  pen.font = `600 ${size}px system-ui, sans-serif`;
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  const scene = { pen, width, height, size };
  const ofObjects = found.objects.map((object) => drawObject(scene, found, object, roomy));
  drawLabels(scene, [...rules.map((rule) => drawRule(scene, rule)), ...ofObjects]);
}

// It and drawRule return the label that is still to be drawn.
function drawObject({ pen, width, height, size }, found, object, roomy) {
  const [across, down] = [width / found.width, height / found.height];
  const [left, top, wide, tall] = object.box;
  const colour = palette[Math.abs(object.class) % palette.length];
  Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: size / 6.5 });
  pen.strokeRect(left * across, top * down, wide * across, tall * down);
  for (const [x, y, score] of object.points ?? []) {
    if (score < surePoint) continue;
    pen.beginPath();
    pen.arc(x * across, y * down, size / 5, 0, 2 * Math.PI);
    pen.fill();
  }
  return { text: describe(object, roomy), colour, x: left * across - pen.lineWidth / 2, y: top * down };
}

function drawRule({ pen, width, height, size }, rule) {
  const corners = rule.corners.map(([x, y]) => [x * width, y * height]);
  const colour = rule.chosen ? "#ffffff" : ruleColours[rule.kind];
  const path = new Path2D();
  for (const corner of corners) path.lineTo(...corner);
  if (rule.kind === "zone") {
    path.closePath();
    pen.fillStyle = `${colour}30`;
    pen.fill(path);
  } else {
    for (let i = 1; i < corners.length; i++) path.addPath(arrow(corners[i - 1], corners[i], size * 2));
  }
  // A dark edge shows it on any picture.
  for (const [strokeStyle, lineWidth] of [
    [`${ink}99`, size / 2.6],
    [colour, size / 5],
  ]) {
    Object.assign(pen, { strokeStyle, lineWidth });
    pen.stroke(path);
  }
  const [x, y] = corners.reduce((best, corner) => (corner[1] < best[1] ? corner : best));
  return {
    text: rule.counts ? `${rule.name}: ${countsOf(rule)}` : rule.name,
    colour,
    x,
    y: y - size / 1.5,
    firm: true,
  };
}

// It points the way that counts as in: to the right of one who goes from the first corner to the second.
function arrow([x1, y1], [x2, y2], length) {
  const place = new DOMMatrix().translate((x1 + x2) / 2, (y1 + y2) / 2).rotateFromVector(x2 - x1, y2 - y1);
  const path = new Path2D();
  path.addPath(new Path2D("M0 0V1M-.3 .65L0 1L.3 .65"), place.scale(length));
  return path;
}

// The most important come first. One that would cover another is left out or, if it is firm, moved down.
function drawLabels({ pen, width, size }, labels) {
  const drawn = [];
  for (const { text, colour, x, y, firm } of labels) {
    const [w, h] = [pen.measureText(text).width + 7, size + 4];
    const left = Math.max(0, Math.min(x, width - w));
    let top = Math.max(0, y - h);
    const covers = () => drawn.some((o) => left < o.left + o.w && o.left < left + w && Math.abs(top - o.top) < h);
    while (firm && covers()) top += h / 2;
    if (covers()) continue;
    drawn.push({ left, top, w });
    pen.fillStyle = colour;
    pen.beginPath();
    pen.roundRect(left, top, w, h, [3, 3, 3, 0]);
    pen.fill();
    pen.fillStyle = ink;
    pen.fillText(text, left + 3.5, top + h / 2 + 0.5);
  }
}

export function describe({ label, track, score, attributes = {} }, fully) {
  const name = track ? `${label} #${track}` : label;
  if (!fully) return name;
  return [`${name} ${Math.round(score * 100)}%`, ...Object.values(attributes).map((a) => a.label)].join(" · ");
}

// What a picture holds in words, as in "person 3 · car 1".
export function tally(objects) {
  const counts = new Map();
  for (const { label } of objects) counts.set(label, (counts.get(label) ?? 0) + 1);
  return [...counts]
    .sort((a, b) => b[1] - a[1] || a[0].localeCompare(b[0]))
    .map(([label, n]) => `${label} ×${n}`)
    .join(" · ");
}
