"use strict";

/* Added to a report by test_profile.py: uses the page as a person would, and leaves what it saw in #seen. */
{
  const canvas = document.getElementById("timeline");
  const all = (selector) => [...document.querySelectorAll(selector)];
  const titles = (selector) => all(`#graph ${selector}`).map((box) => box.querySelector("text").textContent);
  const names = (selector) => all(`#tasks ${selector} td:first-child`).map((cell) => cell.textContent.replace(" ◆", ""));
  const press = (target) => target.dispatchEvent(new MouseEvent("click", { bubbles: true }));

  const point = (Kind, type, x, y, more) => {
    const { left, top } = canvas.getBoundingClientRect();
    canvas.dispatchEvent(new Kind(type, { clientX: left + x, clientY: top + y, cancelable: true, ...more }));
  };

  /** How many of the timeline's pixels have the blue of a selection. */
  const bluePixels = () => {
    const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
    return pixels.filter((pixel) => pixel === 0xffc74911).length;
  };

  const look = () => ({
    selected: [titles(".selected"), names(".selected")],
    awaited: [titles(".awaited"), names(".awaited")],
    text: document.getElementById("selection").textContent,
    blue: bluePixels(),
    view: [timeline.from, timeline.to],
  });

  const seen = { text: document.body.innerText, title: document.title, timed: titles(".timed"), start: look() };
  const box = all("#graph .timed").find((each) => each.querySelector("text").textContent === "sum");
  if (box) {
    press(box);
    seen.node = look();
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "Escape" }));
    seen.escape = look();

    const bar = data.bars.findLast((each) => each.task.label === "sum");
    timeline.frame([bar]);
    seen.framed = look();
    const [x, y] = [timeline.x((bar.start + bar.end) / 2), timeline.y(bar.row + 0.5)];
    point(MouseEvent, "click", x, y);
    seen.bar = look();
    point(WheelEvent, "wheel", x, y, { deltaY: -100 });
    seen.wheel = look();
    point(PointerEvent, "pointerdown", x, y, { buttons: 1 });
    point(PointerEvent, "pointermove", x + 50, y, { buttons: 1 });
    point(MouseEvent, "click", x + 50, y);
    seen.drag = look();
    press(document.getElementById("zoom-all"));
    seen.everything = look();
    press(document.querySelector("#selection button"));
    seen.followed = look();
  }
  document.body.replaceChildren(Object.assign(document.createElement("pre"), { id: "seen", textContent: JSON.stringify(seen) }));
}
