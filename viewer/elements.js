// Building the page. Text only ever enters it as text nodes, so a user's words cannot be markup.

// `kind` is a tag and its classes, as in "p.quiet". Children that are empty are left out.
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.flat(2).filter(Boolean));
  return made;
}

function card(title, ...children) {
  return element("section.card", title && element("h3", title), children);
}

// `columns` are [heading, function from a row to its cell]. One with no cell at all is left out.
function table(columns, rows) {
  const shown = columns.filter(([, cell]) => rows.some((row) => cell(row) !== ABSENT));
  const head = element("tr", shown.map(([title]) => element("th", title)));
  const body = rows.map((row) => element("tr", shown.map(([, cell]) => element("td", cell(row)))));
  return element("div.scroll", element("table", element("thead", head), element("tbody", body)));
}

// Of a row with a file and a line: "observer.py:40".
function sourceLine(row) {
  return row.file ? `${String(row.file).split("/").pop()}:${row.line}` : ABSENT;
}

// `choices` are [value, text].
function choice(label, choices, onChange) {
  const select = element("select", choices.map(([value, text]) => new Option(text, value)));
  select.setAttribute("aria-label", label);
  select.addEventListener("change", onChange);
  return select;
}

function legend(entries) {
  return element("div.legend", entries.map(({ label, colour }) => {
    const swatch = element("span.swatch");
    swatch.style.background = colour;
    return element("span", swatch, label);
  }));
}

function pageTitle(title, badge, tone) {
  document.title = `${title} - qfleet`;
  return element("h1", title, badge && element(`span.badge.${tone}`, badge));
}

function refill(parent, ...children) {
  parent.replaceChildren(...children.flat(2).filter(Boolean));
}
