"use strict";
/* The pictures and plots of a report's inputs and outputs, and the contact sheets of a batch. */

const SERIES_COLOURS = ["#1f6fb8", "#d9620a", "#0e9488", "#8a4fc7"];
const shortNumber = (value) => String(Number(value.toPrecision(4)));

/** Each point has the least and the greatest of the values that it stands for, or nulls. */
function plotOf({ series, channels }, side) {
  const [width, height, margin] = [side, Math.round(side * 0.6), 13];
  const canvas = element("canvas", { width: 2 * width, height: 2 * height, role: "img" });
  const pen = canvas.getContext("2d");
  const values = series.filter((value) => value !== null);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const points = series.length / channels / 2;
  const xOf = (point) => ((point + 0.5) * width) / points;
  const yOf = (value) => margin + (height - 2 * margin) * (most > least ? (most - value) / (most - least) : 0.5);
  pen.scale(2, 2);
  for (let channel = 0; channel < channels; channel++) {
    pen.beginPath();
    for (let point = 0; point < points; point++) {
      const ends = series.slice(2 * (point * channels + channel)).slice(0, 2);
      pen.fillStyle = "#ff00ff";
      if (ends[0] === null) pen.fillRect(xOf(point - 0.5), height - 3, width / points, 3);
      else ends.forEach((value) => pen.lineTo(xOf(point), yOf(value)));
    }
    pen.strokeStyle = SERIES_COLOURS[channel];
    pen.stroke();
  }
  pen.fillStyle = "#616e7c";
  if (values.length) pen.fillText(shortNumber(most), 2, 10);
  if (values.length) pen.fillText(shortNumber(least), 2, height - 3);
  return canvas;
}

function pictureOf({ picture, name, scale }, side) {
  const title = `black is ${shortNumber(scale[0])}, and white ${shortNumber(scale[1])}`;
  const image = element("img", { src: picture, alt: name, title });
  image.onload = () => {
    const [width, height] = [image.naturalWidth, image.naturalHeight];
    image.style.width = `${Math.max((side * width) / Math.max(width, height), side / 3)}px`;
  };
  return image;
}

function figureOf(preview, side, ...heading) {
  const { text, picture, series, range, nans } = preview;
  const likeness = picture ? pictureOf(preview, side) : series ? plotOf(preview, side) : element("pre", {}, text);
  const figures = element("div", { className: nans ? "nan" : "quiet" }, range);
  return element("figure", {}, likeness, element("figcaption", {}, ...heading, figures));
}

function headingOf({ name, input, form, part }) {
  const details = ` ${input ? "input" : "output"}, ${form}${part ? `, at ${part}` : ""}`;
  return [element("b", {}, name), element("span", { className: "quiet" }, details)];
}

function showPreviews(section, previews, itemCount) {
  section.hidden = !previews.length;
  previews.sort((a, b) => b.input - a.input || a.item - b.item);
  const whole = previews.filter((preview) => preview.item < 0);
  section.lastElementChild.append(...whole.map((preview) => figureOf(preview, 300, ...headingOf(preview))));

  const ofItems = previews.filter((preview) => preview.item >= 0);
  for (const name of new Set(ofItems.map((preview) => preview.name))) {
    const sheet = ofItems.filter((preview) => preview.name === name);
    const share = sheet.length < itemCount ? `; ${sheet.length} of ${itemCount} items` : "";
    const thumbnails = sheet.map((preview) => figureOf(preview, 128, preview.itemName ?? `item ${preview.item}`));
    section.append(
      element("h3", {}, ...headingOf(sheet[0]), element("span", { className: "quiet" }, share)),
      element("div", { className: "cards sheet" }, ...thumbnails),
    );
  }
}
