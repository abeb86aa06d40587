// Draws each .book-chart from the Vega-Lite specification inside it, on a page or in a notebook.
// The controls are made here, so that they keep their state and focus when a chart is laid out anew.
// A notebook embeds this file whole, so its three parts (controls, layout, chart) are not split up.
(() => {
  "use strict";

  // All lengths are in CSS pixels.
  const NARROWEST_PANEL = 250;
  const TALLEST_PANEL = 300;
  const SHORTEST_PANEL = 110; // when a panel gives up height to share the window with its controls
  const USUAL_SHAPE = 0.72; // height over width, for a panel that has no shape of its own
  const USUAL_SHORTEST = 170; // and the least height of such a panel, where the window has room
  const HEADER = 64; // the bar that stays at the top of the page, and a margin
  const SLOP = 8; // how far a finger moves before it has a direction
  const AXIS_WIDTH = 58;
  const LEGEND_WIDTH = 90;
  const GAP = 16; // between panels
  const SCROLLBAR = 20; // a smaller change of width, as when a scrollbar appears, is ignored
  const SHRINKINGS = 2; // a legend may wrap after the first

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
    range: {
      category: ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "black"],
    },
  };

  function element(tag, properties, ...children) {
    const node = Object.assign(document.createElement(tag), properties);
    node.append(...children);
    return node;
  }

  // Controls. Each is made from a parameter of the chart, and calls `change` with its value: once
  // when it is made, and then whenever the reader moves it.

  function brief(value) {
    if (typeof value !== "number") return String(value);
    const rounded = Number(value.toPrecision(6));
    return String(rounded).replace(/^-/, "−");
  }

  // A browser moves a slider as soon as a finger lands on it. Put that off until the finger sets
  // off sideways, or lifts where it landed.
  function ignoreScrolling(input) {
    // While the slider is held still: its `value`, where the finger `landed` (until it turns out to
    // be scrolling), and the value that it `tapped`.
    let held = null;
    const listen = (type, action) => input.addEventListener(type, action, { passive: true });

    listen("touchstart", ({ targetTouches }) => {
      held = { value: input.value, landed: targetTouches[0] };
    });
    listen("touchmove", ({ targetTouches }) => {
      if (!held?.landed) return;
      const across = Math.abs(targetTouches[0].clientX - held.landed.clientX);
      const down = Math.abs(targetTouches[0].clientY - held.landed.clientY);
      if (Math.max(across, down) <= SLOP) return;
      if (across > down) held = null;
      else held.landed = null;
    });
    listen("input", () => {
      if (!held) return;
      held.tapped = input.value;
      input.value = held.value;
    });
    listen("touchcancel", () => {
      held = null;
    });
    listen("touchend", () => {
      if (held?.landed && held.tapped) input.value = held.tapped;
      held = null;
      input.dispatchEvent(new Event("input"));
    });
  }

  // A range, or a list of numbers, which the slider then steps through.
  function slider({ name, value, bind }, change) {
    const { options, labels, min = 0, max = 100 } = bind;
    const step = bind.step ?? (max - min) / 100;
    const range = options ? { min: 0, max: options.length - 1, step: 1 } : { min, max, step };
    const input = element("input", { type: "range", name, ...range, ariaLabel: bind.name });
    input.value = options ? options.indexOf(value) : value;
    const shown = element("span", { className: "book-control-value", ariaHidden: "true" });

    function read() {
      const position = input.valueAsNumber;
      const chosen = options ? options[position] : position;
      const text = labels?.[position] ?? brief(chosen);
      shown.textContent = text;
      input.ariaValueText = text;
      change(chosen);
    }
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
    const node = slides ? slider(param, change) : radios(param, change);
    node.className = "book-control";
    return node;
  }

  // Layout. These functions take a specification and return one that has sizes.

  function panelsOf(spec) {
    return spec.hconcat ?? spec.vconcat ?? spec.concat;
  }

  function fit(spec, width, tallest) {
    return panelsOf(spec) ? fitGroup(spec, width, tallest) : fitPanel(spec, width, tallest);
  }

  // A panel's own width and height give only its shape.
  function fitPanel(spec, width, tallest) {
    const room = width - AXIS_WIDTH;
    if (spec.width && spec.height) {
      const shape = spec.height / spec.width;
      const height = Math.min(room * shape, tallest);
      return { ...spec, width: Math.floor(height / shape), height: Math.floor(height) };
    }
    const wanted = Math.max(room * USUAL_SHAPE, USUAL_SHORTEST);
    return { ...spec, width: Math.floor(room), height: Math.floor(Math.min(wanted, tallest)) };
  }

  // Panels stand side by side while they fit, and those with no shape of their own are level.
  function fitGroup(spec, width, tallest) {
    const { hconcat, vconcat, concat, ...rest } = spec;
    const panels = hconcat ?? vconcat ?? concat;
    const wanted = vconcat ? 1 : (spec.columns ?? panels.length);
    const possible = Math.floor(width / NARROWEST_PANEL);
    const columns = Math.max(1, Math.min(wanted, possible));
    const panelWidth = (width - GAP * (columns - 1)) / columns;
    const fitted = panels.map((panel) => fit(panel, panelWidth, tallest));

    const highest = Math.max(...fitted.map((panel) => panel.height ?? 0));
    for (const [index, panel] of fitted.entries()) {
      const mayStretch = panel.height && !panels[index].height;
      if (columns > 1 && mayStretch) panel.height = highest;
    }
    return { ...rest, columns, spacing: { column: GAP, row: GAP / 2 }, concat: fitted };
  }

  // The heights of a fitted chart's panels, one for each row.
  function rowHeights({ concat, columns, height }) {
    if (!concat) return [height];
    const firstInRow = concat.filter((_, index) => index % columns === 0);
    return firstInRow.flatMap(rowHeights);
  }

  // On a phone the type is smaller, and legends go beside a stack of panels that keep their shape.
  function arrange(spec, width, tallest) {
    const narrow = width < 2 * NARROWEST_PANEL;
    const legendBeside = narrow && panelsOf(spec)?.[0].height;
    const fontSize = narrow ? 11 : 12;
    const legend = legendBeside ? { orient: "right", columns: 1 } : { columns: narrow ? 2 : 0 };
    const config = {
      ...CONFIG,
      legend: { ...CONFIG.legend, ...legend },
      title: {
        ...CONFIG.title,
        frame: narrow ? "bounds" : "group",
        fontSize: fontSize + 1,
        subtitleFontSize: fontSize,
      },
      text: { fontSize },
      style: { "guide-label": { fontSize }, "guide-title": { fontSize, fontWeight: 400 } },
    };
    const room = legendBeside ? width - LEGEND_WIDTH : width;
    return { sized: fit(spec, room, tallest), config };
  }

  // One live figure. Its element gets `view`, which is Vega's, and `drawn`, a promise of the
  // drawing that was last asked for.
  class Chart {
    constructor(root) {
      this.root = root;
      this.script = root.querySelector("script");
      this.spec = JSON.parse(this.script.textContent);
      this.values = {}; // of the controls, by name
      this.width = 0; // when it was last laid out
      this.plot = element("div", { className: "book-plot" });
      this.readout = element("output", { className: "book-readout" });
      this.controls = element("form", { className: "book-controls", autocomplete: "off" });
    }

    async mount() {
      const { root, controls } = this;
      const reset = element("button", { type: "button", className: "book-reset" }, "Reset");
      reset.addEventListener("click", () => this.makeControls());
      controls.addEventListener("submit", (event) => event.preventDefault());
      controls.addEventListener("keydown", (event) => event.stopPropagation()); // arrows turn pages
      controls.addEventListener("focusin", ({ target }) => this.keepInView(target));
      this.makeControls();

      root.replaceChildren(this.script, this.plot, this.readout, controls, reset);
      const stamp = this.spec.usermeta?.stamp;
      if (stamp) this.plot.before(element("div", { className: "book-stamp" }, stamp));
      new ResizeObserver(() => this.enqueue(() => this.layOut())).observe(root);
      await this.enqueue(() => this.layOut());
    }

    // Drawings wait their turn, and each takes the latest values, so a fast drag cannot pile up.
    enqueue(task) {
      this.root.drawn = Promise.allSettled([this.root.drawn]).then(task);
      return this.root.drawn;
    }

    // The controls in their opening state.
    makeControls() {
      const bound = this.spec.params.filter((param) => param.bind);
      const made = bound.map((param) => control(param, (value) => this.set(param.name, value)));
      this.controls.replaceChildren(...made);
    }

    set(name, value) {
      this.values[name] = value;
      if (this.root.view) this.enqueue(() => this.update());
    }

    // The Tab key would centre the control, and push the top of the picture out of the window.
    // Nothing may move under a finger or a mouse, whose focus is not the visible kind.
    keepInView(focused) {
      if (!focused.matches(":focus-visible")) return;
      this.root.scrollIntoView({ block: "nearest", behavior: "instant" });
      focused.scrollIntoView({ block: "nearest", behavior: "instant" }); // in a very low window
    }

    async update() {
      const { view } = this.root;
      for (const [name, value] of Object.entries(this.values)) view.signal(name, value);
      await view.runAsync();
      const hasReadout = this.spec.params.some(({ name }) => name === "readout");
      if (hasReadout) this.readout.textContent = view.signal("readout");
    }

    // Draws the chart afresh, and returns the heights of its rows.
    async draw(tallest) {
      const { root, plot } = this;
      const unbound = ({ name }) => ({ name, value: this.values[name] }); // or Vega adds controls
      const params = this.spec.params.map((param) => (param.bind ? unbound(param) : param));
      const room = this.width - 2 * CONFIG.padding;
      const { sized, config } = arrange({ ...this.spec, params }, room, tallest);
      const options = { config, renderer: "svg", actions: false, defaultStyle: false };

      root.view?.finalize();
      const embedded = await window.vegaEmbed(plot, structuredClone(sized), options);
      root.view = embedded.view;
      root.view.error = (error) => reportError(error); // Vega would only log it
      plot.role = "img";
      plot.ariaLabel = root.dataset.label;
      plot.ariaRoleDescription = null;
      await this.update();
      root.dataset.ready = "";
      return rowHeights(sized);
    }

    // The height that the window has left beside the picture and its controls. It may be negative.
    spareHeight() {
      const top = this.plot.getBoundingClientRect().top;
      const bottom = this.controls.getBoundingClientRect().bottom;
      return document.documentElement.clientHeight - HEADER - (bottom - top);
    }

    // The panels give up height until the picture and its controls share the window.
    async layOut() {
      const width = this.root.clientWidth;
      if (!width || Math.abs(width - this.width) < SCROLLBAR) return;
      this.width = width;
      let heights = await this.draw(TALLEST_PANEL);
      if (window !== top) return; // a notebook's frame grows with what it holds
      for (let done = 0; done < SHRINKINGS && this.spareHeight() < 0; done++) {
        const used = heights.reduce((sum, height) => sum + height, 0);
        const each = (used + this.spareHeight()) / heights.length;
        heights = await this.draw(Math.max(each, SHORTEST_PANEL));
      }
    }
  }

  for (const root of document.querySelectorAll(".book-chart")) {
    if (!root.drawn) new Chart(root).mount();
  }
})();
