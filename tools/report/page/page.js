// Draws what chart_data() in json_text.cpp wrote. Users' text goes only to canvases, never into markup.
"use strict";
const report = JSON.parse(document.getElementById("chart-data").textContent);
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.color = "#333";
Chart.defaults.font.family = "system-ui, sans-serif";

const numberText = (value) => String(Number(value.toPrecision(7)));

function scaleOf(axis, grid = true) {
  const labels = new Map(axis.ticks);
  return {
    type: axis.log ? "logarithmic" : "linear",
    min: axis.low,
    max: axis.high,
    title: { display: true, text: axis.title },
    grid: { drawOnChartArea: grid },
    afterBuildTicks: (scale) => { scale.ticks = axis.ticks.map(([value]) => ({ value })); },
    ticks: { callback: (value) => labels.get(value), maxRotation: 0 },
  };
}

const bands = {
  id: "bands",
  beforeDatasetsDraw(chart) {
    const { ctx, scales: { x, y } } = chart;
    chart.data.datasets.forEach((series, i) => {
      if (!chart.isDatasetVisible(i)) return;
      const points = series.data.filter((point) => point.band);
      const trace = (end) => (point) => ctx.lineTo(x.getPixelForValue(point.x), y.getPixelForValue(point.band[end]));
      ctx.beginPath();
      points.forEach(trace(0));
      points.reverse().forEach(trace(1));
      ctx.fillStyle = series.borderColor + "33";
      ctx.fill();
    });
  },
};

function addScaleSwitch(chart, axis) {
  const label = document.createElement("label");
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  const linear = { type: "linear", beginAtZero: true, title: { display: true, text: axis.title } };
  box.onchange = () => {
    chart.options.scales.y = box.checked ? scaleOf(axis) : { ...linear };
    chart.update();
  };
  label.append(box, " log y");
  chart.canvas.closest("figure").querySelector("figcaption").append(label);
}

function drawPlot(canvas, plot) {
  const datasets = plot.series.map((series) => ({
    label: series.name,
    data: series.points,
    showLine: series.joined,
    borderColor: series.colour,
    backgroundColor: series.dashed ? "#fff" : series.colour,
    borderWidth: 1.8,
    borderDash: series.dashed ? [6, 4] : [],
    pointStyle: series.dashed ? "line" : ["circle", "rect", "triangle", "rectRot"][series.marker],
    pointRadius: series.marked ? 3 : 0,
  }));
  const failed = plot.series.flatMap((series) => series.failed.map((point) => ({ ...point, band: null, of: series.name })));
  if (failed.length) {
    datasets.push({
      label: "failed validation", data: failed, borderColor: report.failure, borderWidth: 2,
      pointStyle: "crossRot", pointRadius: 6, pointHoverRadius: 7,
    });
  }
  const label = ({ dataset, raw }) =>
    `${raw.of ? raw.of + ", " : ""}${dataset.label}: ${numberText(raw.y)} ${plot.y.unit}` +
    (raw.band ? ` (median ${raw.band.map(numberText).join(" to ")})` : "");
  const chart = new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    plugins: [bands],
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: { x: scaleOf(plot.x), y: scaleOf(plot.y) },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: { callbacks: { title: (items) => items[0].raw.at, label } },
      },
    },
  });
  canvas.parentNode.style.height = `${400 + 10 * datasets.length}px`;
  if (plot.y.log) addScaleSwitch(chart, plot.y);
}

// `fractions` run row by row from the bottom; null is grey.
function imageOf(fractions, columns) {
  const rows = fractions.length / columns;
  const pixels = new ImageData(columns, rows);
  fractions.forEach((fraction, i) => {
    const colour = fraction === null ? [238, 238, 238] : report.palette[Math.round(255 * fraction)];
    pixels.data.set([...colour, 255], 4 * ((rows - 1 - Math.floor(i / columns)) * columns + (i % columns)));
  });
  const image = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
  image.getContext("2d").putImageData(pixels, 0, 0);
  return image;
}

function drawHeatmap(canvas, map) {
  const { low, high } = map.value;
  const [columns, rows] = [map.columns.length, map.rows.length];
  const image = imageOf(map.cells.map((cell) => (cell === null ? null : (cell - low) / (high - low))), columns);
  const bar = imageOf(report.palette.map((_, i) => i / 255), 1);
  const readout = Object.assign(document.createElement("p"), { className: "note" });
  readout.textContent = (map.marked.length ? `Red: ${map.mark}. ` : "") + "Point at a cell for its value.";
  canvas.parentNode.after(readout);
  Object.assign(canvas.parentNode.style, {
    height: `${60 + 360 * Math.min(map.aspect, 1)}px`,
    maxWidth: `${160 + 360 / Math.max(map.aspect, 1)}px`,
  });
  const cells = {
    id: "cells",
    beforeDatasetsDraw({ ctx, chartArea: area }) {
      ctx.imageSmoothingEnabled = false;
      ctx.drawImage(image, area.left, area.top, area.width, area.height);
      ctx.drawImage(bar, area.right + 10, area.top, 14, area.height);
      Object.assign(ctx, { fillStyle: report.failure, strokeStyle: "#fff", lineWidth: 1 });
      for (const cell of map.marked) {
        const x = area.left + (((cell % columns) + 0.5) * area.width) / columns;
        const y = area.bottom - ((Math.floor(cell / columns) + 0.5) * area.height) / rows;
        ctx.beginPath();
        ctx.arc(x, y, Math.min(Math.max(area.width / columns / 4, 2), 5), 0, 2 * Math.PI);
        ctx.stroke();
        ctx.fill();
      }
    },
    afterEvent({ chartArea: area }, { event }) {
      const column = Math.floor(((event.x - area.left) / area.width) * columns);
      const row = Math.floor(((area.bottom - event.y) / area.height) * rows);
      if (!(column in map.columns && row in map.rows)) return;
      const cell = map.cells[row * columns + column];
      const value = cell === null ? "no value" : `${numberText(cell)} ${map.value.unit}`;
      readout.textContent = `${map.columns[column]}, ${map.rows[row]}: ${value}`;
    },
  };
  const value = { ...scaleOf(map.value), axis: "y", position: "right", grid: { display: false, drawBorder: false } };
  value.ticks.padding = 22;
  new Chart(canvas, {
    type: "scatter",
    data: { datasets: [] },
    plugins: [cells],
    options: { scales: { x: scaleOf(map.x, false), y: scaleOf(map.y, false), value }, plugins: { legend: { display: false } } },
  });
}

document.querySelectorAll("figure canvas").forEach((canvas, i) => {
  const chart = report.charts[i];
  (chart.series ? drawPlot : drawHeatmap)(canvas, chart);
});
