(() => {
  const section = document.getElementById("slider");
  const { stops, figures } = JSON.parse(section.querySelector("[type='application/json']").text);
  const texts = figures.map((line) => line.split("|"));
  const input = section.querySelector("input");
  const cells = section.querySelectorAll("td");
  const update = () => {
    section.querySelector("output").textContent = stops[input.value];
    input.setAttribute("aria-valuetext", stops[input.value]);
    cells.forEach((cell, position) => (cell.textContent = texts[position][input.value]));
  };
  input.addEventListener("input", update);
  update();
  section.hidden = document.querySelector("nav [href='#slider']").hidden = false;
})();
