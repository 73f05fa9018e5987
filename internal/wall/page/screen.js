// Draws a picture and its own boxes together, on a canvas of any size.

const palette = ["#3ee6a8", "#b6f05a", "#6cc4ff", "#ff8fb3", "#c9a7ff", "#ff9f5a", "#5ee7f0", "#ffc94d", "#f59bf0"];

export function draw(canvas, bitmap, found, withScores) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const dots = Math.min(devicePixelRatio, 2);
  // Setting the size also clears the canvas.
  canvas.width = Math.round(width * dots);
  canvas.height = Math.round(height * dots);
  if (!bitmap || !width) return;
  const pen = canvas.getContext("2d");
  const fit = Math.min(width / bitmap.width, height / bitmap.height);
  const [shownWidth, shownHeight] = [bitmap.width * fit, bitmap.height * fit];
  pen.scale(dots, dots);
  pen.translate((width - shownWidth) / 2, (height - shownHeight) / 2);
  pen.drawImage(bitmap, 0, 0, shownWidth, shownHeight);

  const [across, down] = [shownWidth / found.width, shownHeight / found.height];
  const size = withScores && width > 600 ? 13 : 10;
  pen.font = `600 ${size}px system-ui, sans-serif`;
  pen.textBaseline = "middle";
  pen.lineWidth = size / 6.5;
  const boxes = found.objects.map((object) => {
    const [left, top, wide, tall] = object.box;
    const colour = palette[Math.abs(object.class) % palette.length];
    pen.strokeStyle = colour;
    pen.strokeRect(left * across, top * down, wide * across, tall * down);
    return { object, colour, x: left * across, y: top * down };
  });

  // The best objects come first. A label that would cover one of theirs is left out.
  const labels = [];
  for (const { object, colour, x, y } of boxes) {
    const text = withScores ? describe(object) : object.label;
    const [w, h] = [pen.measureText(text).width + 7, size + 4];
    const [left, top] = [Math.max(0, Math.min(x - pen.lineWidth / 2, shownWidth - w)), Math.max(0, y - h)];
    if (labels.some((other) => left < other.left + other.w && other.left < left + w && Math.abs(top - other.top) < h))
      continue;
    labels.push({ left, top, w });
    pen.fillStyle = colour;
    pen.beginPath();
    pen.roundRect(left, top, w, h, [3, 3, 3, 0]);
    pen.fill();
    pen.fillStyle = "#0b0e14";
    pen.fillText(text, left + 3.5, top + h / 2 + 0.5);
  }
}

function describe({ label, score, attributes = {} }) {
  return [`${label} ${Math.round(score * 100)}%`, ...Object.values(attributes).map((a) => a.label)].join(" · ");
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
