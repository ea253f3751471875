// Pointing, touching and keyboard focus all light the same things.
for (const procedure of document.querySelectorAll(".procedure")) {
  const all = (selector, root = procedure) => [...root.querySelectorAll(selector)];
  const edges = all(".edge");
  const steps = all("[data-step]");
  const map = procedure.querySelector(".map");

  function light(target) {
    const holder = target?.closest("[data-step]");
    const step = holder?.dataset.step;
    const needed = new Set();
    const directly = new Set();
    // Edges are listed by their earlier step, so one pass from the end finds every ancestor.
    for (const edge of [...edges].reverse()) {
      const { from, to } = edge.dataset;
      if (edge.classList.toggle("lit", to === step || needed.has(to))) needed.add(from);
      if (to === step) directly.add(from);
    }
    for (const { classList, dataset } of steps) {
      classList.toggle("current", dataset.step === step);
      classList.toggle("needed", needed.has(dataset.step));
      classList.toggle("directly", directly.has(dataset.step));
    }
    for (const part of all("[data-entity].lit")) part.classList.remove("lit");
    if (holder?.matches(".step")) {
      const entity = target.closest("[data-entity]")?.dataset.entity;
      for (const part of all(`[data-entity="${entity}"]`, holder)) part.classList.add("lit");
      reveal(map?.querySelector(".current"));
    }
  }

  // scrollIntoView would move the page too.
  function reveal(node) {
    if (!node) return;
    const [inner, outer] = [node.getBoundingClientRect(), map.getBoundingClientRect()];
    if (inner.top < outer.top || inner.bottom > outer.bottom) map.scrollTop += inner.top - outer.top - outer.height / 2;
    if (inner.left < outer.left || inner.right > outer.right) map.scrollLeft += inner.left - outer.left - outer.width / 2;
  }

  procedure.addEventListener("focusin", (event) => light(event.target));
  procedure.addEventListener("pointermove", (event) => light(event.target));
  procedure.addEventListener("click", (event) => light(event.target));
  procedure.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && light(null));
  procedure.querySelector(".scores")?.addEventListener("change", (event) => {
    procedure.classList.toggle("with-scores", event.target.checked);
  });
}
