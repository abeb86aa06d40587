// Draws each .book-chart from the Vega-Lite specification inside it, on a page or in a notebook.
// The controls are made here, so that they keep their state and focus when a chart is laid out anew.
(() => {
  "use strict";

  const NARROWEST_PANEL = 250;
  const TALLEST_PANEL = 300;
  const SHORTEST_PANEL = 110;
  const HEADER = 64; // the bar that stays at the top of the page, and a margin
  const SLOP = 8; // how far a finger moves before it has a direction
  const AXIS_WIDTH = 58;
  const LEGEND_WIDTH = 90;
  const GAP = 16;

  // live.css turns black into the colour of the page's text.
  const CONFIG = {
    background: "transparent",
    font: "system-ui, sans-serif",
    padding: 4,
    aria: false,
    view: { stroke: null },
    axis: { grid: false, domainColor: "gray", tickColor: "gray", gridOpacity: 0.3, tickCount: 5 },
    legend: { orient: "bottom", title: null, offset: 8, labelLimit: 0 },
    title: { anchor: "start", fontWeight: 600 },
    mark: { color: "#0072B2" },
    range: { category: ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "black"] },
  };

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  const brief = (value) =>
    typeof value === "number" ? String(+value.toPrecision(6)).replace(/^-/, "−") : String(value);

  // A browser moves a slider as soon as a finger lands on it. Put that off until the finger sets
  // off sideways, or lifts where it landed.
  function ignoreScrolling(input) {
    let held = null;
    const listen = (type, action) => input.addEventListener(type, action, { passive: true });
    listen("touchstart", ({ targetTouches: [start] }) => (held = { start, value: input.value }));
    listen("touchmove", ({ targetTouches: [now] }) => {
      if (!held?.start) return;
      const [across, down] = ["clientX", "clientY"].map((k) => Math.abs(now[k] - held.start[k]));
      if (Math.max(across, down) > SLOP) held = across > down ? null : { value: held.value };
    });
    listen("input", () => {
      if (held) [held.tapped, input.value] = [input.value, held.value];
    });
    listen("touchcancel", () => (held = null));
    listen("touchend", () => {
      if (held?.start && held.tapped) input.value = held.tapped;
      held = null;
      input.dispatchEvent(new Event("input"));
    });
  }

  // A range, or a list of numbers, which the slider then steps through.
  function slider({ name, value, bind }, change) {
    const { options, labels, min = 0, max = 100, step = (max - min) / 100 } = bind;
    const range = options ? { min: 0, max: options.length - 1, step: 1 } : { min, max, step };
    const input = element("input", { type: "range", name, ...range, ariaLabel: bind.name });
    input.value = options ? options.indexOf(value) : value;
    const shown = element("span", { className: "book-control-value", ariaHidden: "true" });
    const read = () => {
      const at = input.valueAsNumber;
      const now = options ? options[at] : at;
      shown.textContent = input.ariaValueText = labels?.[at] ?? brief(now);
      change(now);
    };
    ignoreScrolling(input);
    input.addEventListener("input", read);
    read();
    return element("label", {}, element("span", {}, bind.name), input, shown);
  }

  function radios({ name, value, bind }, change) {
    const choices = bind.options.map((option, index) => {
      const input = element("input", { type: "radio", name, value: index });
      input.checked = option === value;
      input.addEventListener("change", () => change(option));
      return element("label", {}, input, bind.labels?.[index] ?? brief(option));
    });
    change(value);
    return element(
      "div",
      { role: "radiogroup", ariaLabel: bind.name },
      element("span", {}, bind.name),
      element("div", { className: "book-control-choices" }, ...choices),
    );
  }

  function control(param, change) {
    const { input, options } = param.bind;
    const slides = input === "range" || (input === "select" && options.every(Number.isFinite));
    const node = (slides ? slider : radios)(param, change);
    node.className = "book-control";
    return node;
  }

  // Panels stand side by side while they fit. A panel's own width and height give only its shape.
  function fit(spec, width, tallest) {
    const { hconcat, vconcat, concat, ...rest } = spec;
    const panels = hconcat ?? vconcat ?? concat;
    if (panels) {
      const most = vconcat ? 1 : (spec.columns ?? panels.length);
      const columns = Math.max(1, Math.min(most, Math.floor(width / NARROWEST_PANEL)));
      const each = (width - GAP * (columns - 1)) / columns;
      const fitted = panels.map((panel) => fit(panel, each, tallest));
      const highest = Math.max(...fitted.map(({ height }) => height ?? 0));
      const level = (panel, index) =>
        columns > 1 && panel.height && !panels[index].height ? { ...panel, height: highest } : panel;
      const spacing = { column: GAP, row: GAP / 2 };
      return { ...rest, columns, spacing, concat: fitted.map(level) };
    }
    const room = width - AXIS_WIDTH;
    const shape = spec.height / spec.width;
    const height = Math.min(shape ? room * shape : Math.max(room * 0.72, 170), tallest);
    return { ...spec, width: Math.floor(shape ? height / shape : room), height: Math.floor(height) };
  }

  // The heights of a fitted chart's panels, one for each row.
  const rows = ({ concat, columns, height }) =>
    concat ? concat.filter((_, index) => index % columns === 0).flatMap(rows) : [height];

  // On a phone the type is smaller, and legends go beside a stack of panels that keep their shape.
  function arrange(spec, width, tallest) {
    const narrow = width < 2 * NARROWEST_PANEL;
    const fontSize = narrow ? 11 : 12;
    const beside = narrow && (spec.hconcat ?? spec.vconcat ?? spec.concat)?.[0].height;
    const legend = beside ? { orient: "right", columns: 1 } : { columns: narrow ? 2 : 0 };
    const title = { frame: narrow ? "bounds" : "group" };
    const config = {
      ...CONFIG,
      legend: { ...CONFIG.legend, ...legend },
      title: { ...CONFIG.title, ...title, fontSize: fontSize + 1, subtitleFontSize: fontSize },
      text: { fontSize },
      style: { "guide-label": { fontSize }, "guide-title": { fontSize, fontWeight: 400 } },
    };
    return [fit(spec, beside ? width - LEGEND_WIDTH : width, tallest), config];
  }

  async function mount(root) {
    const spec = JSON.parse(root.querySelector("script").textContent);
    const plot = element("div", { className: "book-plot" });
    const readout = element("output", { className: "book-readout" });
    const controls = element("form", { className: "book-controls", autocomplete: "off" });
    controls.addEventListener("submit", (event) => event.preventDefault());
    controls.addEventListener("keydown", (event) => event.stopPropagation()); // arrows turn pages
    const reset = element("button", { type: "button", className: "book-reset" }, "Reset");
    const values = {};
    let width = 0;

    // Drawings wait their turn, and each takes the latest values, so a fast drag cannot pile up.
    const enqueue = (task) => (root.drawn = Promise.allSettled([root.drawn]).then(task));

    async function redraw() {
      if (!root.view) return;
      for (const [name, value] of Object.entries(values)) root.view.signal(name, value);
      await root.view.runAsync();
      if (spec.params.some(({ name }) => name === "readout")) {
        readout.textContent = root.view.signal("readout");
      }
    }

    async function draw(tallest) {
      const params = spec.params.map((param) =>
        param.bind ? { name: param.name, value: values[param.name] } : param,
      );
      const [sized, config] = arrange({ ...spec, params }, width - 2 * CONFIG.padding, tallest);
      const options = { config, renderer: "svg", actions: false, defaultStyle: false };
      root.view?.finalize();
      root.view = (await window.vegaEmbed(plot, structuredClone(sized), options)).view;
      root.view.error = (error) => reportError(error); // Vega would only log it
      Object.assign(plot, { role: "img", ariaLabel: root.dataset.label, ariaRoleDescription: null });
      await redraw();
      root.dataset.ready = "";
      return rows(sized);
    }

    function spare() {
      const used = controls.getBoundingClientRect().bottom - plot.getBoundingClientRect().top;
      return document.documentElement.clientHeight - HEADER - used;
    }

    // The panels give up height until the picture and its controls share the window.
    async function layOut() {
      if (!root.clientWidth || Math.abs(root.clientWidth - width) < 20) return;
      width = root.clientWidth;
      let heights = await draw(TALLEST_PANEL);
      if (window !== top) return; // a notebook's frame grows with what it holds
      for (let tries = 2; tries > 0 && spare() < 0; tries--) {
        const each = heights.reduce((sum, height) => sum + height, spare()) / heights.length;
        heights = await draw(Math.max(each, SHORTEST_PANEL));
      }
    }

    function open() {
      const made = spec.params.filter(({ bind }) => bind).map((param) =>
        control(param, (value) => {
          values[param.name] = value;
          if (root.view) enqueue(redraw);
        }),
      );
      controls.replaceChildren(...made);
    }

    open();
    reset.addEventListener("click", open);
    root.replaceChildren(root.querySelector("script"), plot, readout, controls, reset);
    if (spec.usermeta?.stamp) {
      plot.before(element("div", { className: "book-stamp" }, spec.usermeta.stamp));
    }
    new ResizeObserver(() => enqueue(layOut)).observe(root);
    await enqueue(layOut);
  }

  for (const root of document.querySelectorAll(".book-chart")) {
    if (!root.drawn) mount(root);
  }
})();
