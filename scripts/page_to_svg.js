// The page as the browser has laid it out, down to `height`, as SVG boxes and text.
// Each line is held to its measured width, so that it fits whatever font the reader has.
(height) => {
  const parts = [];
  const escape = (text) => text.replace(/[&<>"]/g, (sign) => `&#${sign.charCodeAt()};`);
  const value = (given) => escape(String(typeof given === "number" ? +given.toFixed(1) : given));
  const add = (name, attributes, content = "") => {
    const written = Object.entries(attributes).map(([key, given]) => ` ${key}="${value(given)}"`);
    parts.push(`<${name}${written.join("")}${content ? `>${escape(content)}</${name}>` : "/>"}`);
  };
  const place = ({ x, y, width, height }) => ({ x, y, width, height });

  function box(area, style) {
    const edges = ["Top", "Right", "Bottom", "Left"].filter((side) => parseFloat(style[`border${side}Width`]));
    const fill = style.backgroundColor === "rgba(0, 0, 0, 0)" ? "none" : style.backgroundColor;
    const stroke = edges.length === 4 ? style.borderTopColor : "none";
    if (fill !== "none" || stroke !== "none") add("rect", { ...place(area), rx: parseFloat(style.borderRadius), fill, stroke });
    else if (edges.includes("Top")) add("rect", { ...place(area), height: 1, fill: style.borderTopColor });
    else if (edges.includes("Left")) add("rect", { ...place(area), width: 1, fill: style.borderLeftColor });
  }

  function write(text, x, middle, style, more = {}) {
    const size = parseFloat(style.fontSize);
    const look = { "font-size": size, "font-weight": style.fontWeight, fill: style.color };
    if (style.fontFamily.includes("monospace")) look.class = "mono";
    if (style.textDecorationLine !== "none") look["text-decoration"] = style.textDecorationLine;
    add("text", { x, y: middle + size * 0.36, ...look, ...more }, style.textTransform === "uppercase" ? text.toUpperCase() : text);
  }

  function lines(node, style) {
    const rows = Map.groupBy(node.data.matchAll(/\S/g), ({ index }) => span(node, index, index + 1).y);
    for (const letters of rows.values()) {
      const [start, end] = [letters[0].index, letters.at(-1).index + 1];
      const area = span(node, start, end);
      const fit = { textLength: area.width, lengthAdjust: "spacingAndGlyphs" };
      write(node.data.slice(start, end), area.x, area.y + area.height / 2, style, fit);
    }
  }

  function span(node, start, end) {
    const range = new Range();
    range.setStart(node, start);
    range.setEnd(node, end);
    return range.getBoundingClientRect();
  }

  function draw(element) {
    const [area, style] = [element.getBoundingClientRect(), getComputedStyle(element)];
    if (!element.checkVisibility() || area.top >= height || area.bottom <= 0 || !area.width) return;
    if (element.matches(".mark")) {
      const { fill, stroke, color } = style;
      return add("use", { href: element.firstElementChild.href.baseVal, ...place(area), fill, stroke, color });
    }
    if (element.matches("[type=checkbox]")) return add("rect", { ...place(area), rx: 2, fill: "none", stroke: "gray" });
    box(area, style);
    if (element.matches("input, select")) {
      const look = element.placeholder ? getComputedStyle(element, "::placeholder") : style;
      return write(element.placeholder ?? element.selectedOptions[0].text, area.x + 11, area.y + area.height / 2, look);
    }
    for (const node of element.childNodes) node instanceof Text ? lines(node, style) : draw(node);
  }

  const page = getComputedStyle(document.body);
  add("rect", { width: innerWidth, height, rx: 10, fill: page.backgroundColor });
  for (const element of document.body.children) draw(element);
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${innerWidth} ${height}" stroke-linecap="round" stroke-linejoin="round">
<style>text { font-family: ${page.fontFamily} } .mono { font-family: ${page.getPropertyValue("--mono")} }</style>
<defs>${document.querySelector(".marks").innerHTML}</defs>
${parts.join("\n")}
</svg>
`;
};
