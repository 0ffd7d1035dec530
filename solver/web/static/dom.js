// Builds elements. Strings become text nodes, so that no text is ever read as markup.

export const byId = (id) => document.getElementById(id);

// `name` is like "button.move.best". Attributes that start with "on" are listeners.
export function element(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value != null) node.setAttribute(key, value);
  }
  node.append(...present(children));
  return node;
}

export const text = (name, ...children) => element(name, {}, ...children);

// Replaces the children. Focus stays on the control with the same data-key, or else goes to the first that has one.
export function fill(parent, ...children) {
  const focused = parent.contains(document.activeElement) && document.activeElement;
  parent.replaceChildren(...present(children));
  if (!focused) return;
  const controls = [...parent.querySelectorAll("[data-key]")];
  const same = controls.find((control) => control.dataset.key === focused.dataset.key);
  (same ?? controls[0] ?? parent).focus({ preventScroll: true });
}

// A part of a bar, from 0 to 1.
export function share(name, fraction) {
  const part = text(name);
  part.style.width = `${100 * fraction}%`;
  return part;
}

const present = (children) => children.flat(Infinity).filter(Boolean);
