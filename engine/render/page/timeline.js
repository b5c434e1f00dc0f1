"use strict";

/** The name and size of the unit that suits a time in nanoseconds. */
function timeUnit(time) {
  return time >= 1e9 ? ["s", 1e9] : time >= 1e6 ? ["ms", 1e6] : ["µs", 1e3];
}

function timeText(time) {
  const [unit, size] = timeUnit(time);
  return `${Number((time / size).toPrecision(3))} ${unit}`;
}

/** Bars on rows above a strip of memory, on a canvas that zooms and pans. Times are in nanoseconds. */
class Timeline {
  static AXIS = 22;
  static GUTTER = 96;
  static MEMORY = 48;

  /** `onPick` receives the bar that was clicked, or undefined; `describe` gives a bar's tooltip. */
  constructor(canvas, { rows, bars, memory, peakMemory }, { onPick, describe }) {
    Object.assign(this, { canvas, rows, bars, memory, peakMemory });
    this.rowHeight = Math.max(4, Math.min(22, Math.floor(440 / rows.length)));
    this.end = bars.reduce((end, bar) => Math.max(end, bar.end), 100);
    this.selected = new Set();
    this.awaited = new Set();
    this.picked = undefined;
    this.listen(onPick, describe);
    this.show(0, this.end);
  }

  listen(onPick, describe) {
    const canvas = this.canvas;
    let grip;
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(event.deltaY < 0 ? 0.8 : 1.25, this.timeAt(event.offsetX));
    });
    canvas.addEventListener("pointerdown", (event) => {
      grip = { x: event.clientX, from: this.from, length: this.to - this.from, moved: false };
    });
    canvas.addEventListener("pointermove", (event) => {
      const bar = this.barAt(event.offsetX, event.offsetY);
      canvas.title = bar ? describe(bar) : "";
      if (!grip || !event.buttons || (!grip.moved && Math.abs(event.clientX - grip.x) < 4)) return;
      grip.moved = true;
      const from = grip.from - ((event.clientX - grip.x) / this.plotWidth) * grip.length;
      this.show(from, from + grip.length);
    });
    canvas.addEventListener("click", (event) => {
      if (!grip?.moved) onPick(this.barAt(event.offsetX, event.offsetY));
      grip = undefined;
    });
    window.addEventListener("resize", () => this.draw());
  }

  x(time) {
    return Timeline.GUTTER + ((time - this.from) / (this.to - this.from)) * this.plotWidth;
  }

  y(row) {
    return Timeline.AXIS + row * this.rowHeight;
  }

  timeAt(x) {
    return this.from + ((x - Timeline.GUTTER) / this.plotWidth) * (this.to - this.from);
  }

  barAt(x, y) {
    const row = Math.floor((y - Timeline.AXIS) / this.rowHeight);
    const near = (slack) =>
      this.bars.find((bar) => bar.row === row && this.x(bar.start) - slack <= x && x <= this.x(bar.end) + slack);
    return x < Timeline.GUTTER ? undefined : (near(0) ?? near(3));
  }

  show(from, to) {
    const length = Math.min(Math.max(to - from, 100), this.end);
    this.from = Math.min(Math.max(from, 0), this.end - length);
    this.to = this.from + length;
    this.draw();
  }

  /** Shows these bars, with a margin. */
  frame(bars) {
    if (!bars.length) return;
    const from = bars.reduce((time, bar) => Math.min(time, bar.start), Infinity);
    const to = bars.reduce((time, bar) => Math.max(time, bar.end), 0);
    this.show(from - (to - from) * 0.02, to + (to - from) * 0.02);
  }

  zoom(factor, around = (this.from + this.to) / 2) {
    this.show(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  isVisible(bar) {
    return bar.end >= this.from && bar.start <= this.to;
  }

  /** Marks two sets of tasks, and draws arrows to the one picked bar, or else to all the selected. */
  highlight(selected, awaited, picked) {
    Object.assign(this, { selected, awaited, picked });
    this.draw();
  }

  draw() {
    const { canvas } = this;
    const height = this.y(this.rows.length) + Timeline.MEMORY + 10;
    canvas.style.height = `${height}px`;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    this.plotWidth = Math.max(canvas.clientWidth - Timeline.GUTTER, 1);
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "12px Helvetica, Arial, sans-serif";
    pen.textBaseline = "middle";
    this.drawRows(pen);
    pen.beginPath();
    pen.rect(Timeline.GUTTER, 0, this.plotWidth, height);
    pen.clip();
    this.drawAxis(pen, height);
    this.drawMemory(pen, height);
    const visible = this.bars.filter((bar) => this.isVisible(bar));
    visible.forEach((bar) => this.drawBar(pen, bar));
    const waiters = this.picked ? [this.picked] : visible.filter((bar) => this.selected.has(bar.task));
    waiters.slice(0, 200).forEach((bar) => bar.waits.slice(0, 64).forEach((on) => this.drawArrow(pen, on, bar)));
  }

  drawRows(pen) {
    const every = Math.ceil(12 / this.rowHeight);
    this.rows.forEach((name, row) => {
      pen.fillStyle = row % 2 ? "white" : "#f5f7fa";
      pen.fillRect(Timeline.GUTTER, this.y(row), this.plotWidth, this.rowHeight);
      pen.fillStyle = "#3e4c59";
      if (row % every === 0) pen.fillText(name, 0, this.y(row + 0.5), Timeline.GUTTER - 6);
    });
    if (!this.memory.length) return;
    pen.fillText("memory in use", 0, this.y(this.rows.length) + 24);
    pen.fillText(`≤ ${this.peakMemory}`, 0, this.y(this.rows.length) + 40);
  }

  drawAxis(pen, height) {
    const rough = ((this.to - this.from) / this.plotWidth) * 90;
    const decade = 10 ** Math.floor(Math.log10(rough));
    const step = decade * [1, 2, 5, 10].find((factor) => decade * factor >= rough);
    const [unit, size] = timeUnit(this.to);
    const digits = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
    for (let tick = Math.ceil(this.from / step); tick * step <= this.to; tick++) {
      const x = Math.round(this.x(tick * step));
      pen.fillStyle = "#dde2e8";
      pen.fillRect(x, 2, 1, height);
      pen.fillStyle = "#616e7c";
      const label = `${((tick * step) / size).toFixed(digits)} ${unit}`;
      if (x + 4 + pen.measureText(label).width < this.x(this.to)) pen.fillText(label, x + 4, 10);
    }
  }

  drawMemory(pen, bottom) {
    const peak = this.memory.reduce((most, [, bytes]) => Math.max(most, bytes), 1);
    pen.fillStyle = "#b4c2d1";
    this.memory.forEach(([time, bytes], index) => {
      const [left, width] = this.extent(time, this.memory[index + 1]?.[0] ?? time);
      const height = (bytes / peak) * Timeline.MEMORY;
      pen.fillRect(Math.floor(left), bottom - height, Math.ceil(width + (left % 1)), height);
    });
  }

  /** The left edge and width of a stretch of time, cut to the canvas and never too thin to see. */
  extent(start, end) {
    const cut = (time) => Math.min(Math.max(this.x(time), Timeline.GUTTER - 4), Timeline.GUTTER + this.plotWidth + 4);
    return [cut(start), Math.max(cut(end) - cut(start), 1)];
  }

  drawBar(pen, bar) {
    const [left, full] = this.extent(bar.start, bar.end);
    const [top, width, height] = [this.y(bar.row) + 1, full > 3 ? full - 1 : full, this.rowHeight - 2];
    const outline = this.selected.has(bar.task) ? "#1149c7" : this.awaited.has(bar.task) ? "#0e9488" : undefined;
    pen.globalAlpha = this.selected.size && !outline ? 0.35 : 1;
    pen.fillStyle = bar.task.colour;
    pen.fillRect(left, top, width, height);
    if (bar.task.critical) {
      pen.fillStyle = "#d9620a";
      pen.fillRect(left, top + height - 2, width, 2);
    }
    if (outline) {
      pen.strokeStyle = outline;
      pen.lineWidth = bar === this.picked ? 3 : 1.5;
      pen.strokeRect(left, top, width, height);
    }
    if (height >= 11 && width > 16 && pen.measureText(bar.task.label).width < width - 10) {
      pen.fillStyle = "#1f2933";
      pen.fillText(bar.task.label, Math.max(left, Timeline.GUTTER) + 4, top + height / 2);
    }
    pen.globalAlpha = 1;
  }

  drawArrow(pen, from, to) {
    const [x0, y0, x1, y1] = [this.x(from.end), this.y(from.row + 0.5), this.x(to.start), this.y(to.row + 0.5)];
    pen.strokeStyle = pen.fillStyle = "#0b6b63";
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.moveTo(x0 - 4, y0);
    pen.bezierCurveTo(x0 + 12, y0, x1 - 16, y1, x1, y1);
    pen.stroke();
    pen.fill(new Path2D(`M ${x1 + 4} ${y1} l -7 -4 v 8 z`));
  }
}
