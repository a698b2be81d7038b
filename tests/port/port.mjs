// A port of FP16x16, its sweeps and qlinear_concat. It reads a case on each line, and prints an answer on each line.
//
// A number is its raw value in a double, which holds 32 bits exactly and, like Cairo's type, has a negative zero.

import { createInterface } from "node:readline";

class Panic {
  constructor(text) {
    this.text = text;
  }
}

const UNWRAP = "Option::unwrap failed.";
const ONE = 65536;
const LARGEST = 2 ** 32 - 1;
const PI = 205887;
const HALF_PI = 102944;
const TWO_PI = 411775;

function check(condition, text) {
  if (!condition) throw new Panic(text);
}

// Arithmetic

const { abs, trunc } = Math;
const isNegative = (a) => a < 0 || Object.is(a, -0);
const signed = (mag, negative) => (negative ? -mag : mag);
const parse = Number;
const show = (a) => (Object.is(a, -0) ? "-0" : String(a));

function fit(a, text) {
  check(abs(a) <= LARGEST, text);
  return a;
}

const whole = (n) => fit(n * ONE, "u32_mul Overflow");
const neg = (a) => (a === 0 ? a : -a);
const add = (a, b) => fit(a + b, "u32_add Overflow");
const sub = (a, b) => add(a, neg(b));
const less = (a, b) => a < b || (Object.is(a, -0) && Object.is(b, 0));

function mul(a, b) {
  // The product may need 64 bits, so it is taken in two parts.
  const high = trunc(abs(a) / ONE);
  const mag = high * abs(b) + trunc(((abs(a) - high * ONE) * abs(b)) / ONE);
  return fit(signed(mag, isNegative(a) !== isNegative(b)), UNWRAP);
}

function div(a, b) {
  check(b !== 0, "Division by 0");
  return fit(trunc((a * ONE) / b), UNWRAP);
}

const floor = (a) => whole(Math.floor(a / ONE));
const ceil = (a) => (a === 0 ? a : whole(Math.ceil(a / ONE) + 0));
const round = (a) => whole(signed(trunc(abs(a) / ONE + 0.5), isNegative(a)));
const halve = (a) => trunc(a / 2);

// Powers and logarithms

const EXP2 = [1, 10, 87, 630, 3638, 15743, 45426, 65536];
const LOG2 = [-596, 8116, -49044, 172935, -394096, 608566, -655828, 534433, -224487];
const polynomial = (coefficients, x) => coefficients.reduce((total, next) => add(mul(total, x), next));

function exp2(a) {
  const power = mul(whole(2 ** Math.min(trunc(abs(a) / ONE), 16)), polynomial(EXP2, abs(a) % ONE));
  return isNegative(a) ? div(ONE, power) : power;
}

const exp = (a) => exp2(mul(94548, a));

function log2(a) {
  check(!isNegative(a), "must be positive");
  if (a < ONE) return neg(log2(div(ONE, a)));
  const exponent = 15 - Math.clz32(a);
  if (a === ONE * 2 ** exponent) return whole(exponent);
  return add(polynomial(LOG2, a >>> exponent), whole(exponent));
}

const ln = (a) => mul(45426, log2(a));

function sqrt(a) {
  check(!isNegative(a), "must be positive");
  return trunc(Math.sqrt(a * ONE)); // exact, since the radicand is below 2^52
}

function pow(a, b) {
  if (b % ONE !== 0) return exp(mul(b, ln(a)));
  let base = isNegative(b) ? div(ONE, a) : a;
  let rest = ONE;
  if (b === 0) return ONE;
  for (let n = abs(b) / ONE; n > 1; n >>= 1) {
    if (n & 1) rest = mul(base, rest);
    base = mul(base, base);
  }
  return mul(base, rest);
}

// Tables. Each follows from its formula, but for the slots whose start Orion has misplaced.

function slots(count, end, f, misplaced) {
  const point = (slot) => (end * slot) / count;
  const raw = (x) => Math.round(x * ONE);
  const rows = Array.from({ length: count }, (_, slot) => ({
    start: raw(point(slot)) + (misplaced[slot] ?? 0),
    low: raw(f(point(slot))),
    high: raw(f(point(slot + 1))),
  }));
  return { step: raw(point(1)), rows };
}

const SINE = slots(256, Math.PI / 2, Math.sin, {
  10: 2, 40: -4, 50: 7, 80: 1, 90: 3, 100: 15, 120: -3, 130: 9, 150: 1, 190: -3, 200: -2, 230: 3, 240: 4,
});
SINE.rows[160] = SINE.rows[255]; // Orion lacks this slot, and falls through to the last.
const ARCTANGENT = slots(100, 0.7, Math.atan, { 10: 3, 20: 6, 30: -1, 40: 3, 50: 6, 60: 9 });

function interpolate({ step, rows }, x) {
  const { start, low, high } = rows[Math.min(trunc(x / step), rows.length - 1)];
  check(x >= start, "u32_sub Overflow");
  return add(mul(div(x - start, step), high - low), low);
}

function trueErf(x) {
  let total = 0;
  for (let n = 0, term = x; n < 80; term *= (-x * x) / ++n) total += term / (2 * n + 1);
  return (total * 2) / Math.sqrt(Math.PI);
}

const ERF = Array.from({ length: 341 }, (_, hundredths) => hundredths)
  .filter((hundredths) => hundredths <= 200 || hundredths % 10 === 0)
  .map((hundredths) => ({ bound: trunc((hundredths * ONE) / 100), value: trunc(trueErf(hundredths / 100) * ONE) }));

const erf = (a) => signed(ERF.find(({ bound }) => abs(a) <= bound)?.value ?? ONE, isNegative(a));

// Circular and hyperbolic functions

function sin(a) {
  const turn = abs(a) % TWO_PI;
  const x = turn % PI;
  const mag = interpolate(SINE, x >= HALF_PI ? PI - x : x);
  return signed(mag, mag !== 0 && isNegative(a) !== (trunc(turn / PI) === 1));
}

const cos = (a) => sin(sub(HALF_PI, a));

function tan(a) {
  const [sine, cosine] = [sin(a), cos(a)];
  check(cosine !== 0, "tan undefined");
  return div(sine, cosine);
}

function atan(a) {
  const inverted = abs(a) > ONE;
  const x = inverted ? div(ONE, abs(a)) : abs(a);
  const angle =
    x > 45875 ? interpolate(ARCTANGENT, div(x - 37837, ONE + mul(x, 37837))) + 34315 : interpolate(ARCTANGENT, x);
  return signed(inverted ? abs(angle - HALF_PI) : angle, isNegative(a));
}

const otherLeg = (a) => sqrt(sub(ONE, mul(a, a)));
const asin = (a) => (abs(a) === ONE ? signed(HALF_PI, a < 0) : atan(div(a, otherLeg(a))));
const acos = (a) => (isNegative(a) ? sub(PI, asin(otherLeg(a))) : asin(otherLeg(a)));

const ofGrowthAndDecay = (combine) => (a) => {
  const growth = exp(a);
  return combine(growth, div(ONE, growth));
};

const FUNCTIONS = {
  abs, neg, floor, ceil, round, sqrt, exp, exp2, ln, log2, erf, sin, cos, tan, asin, acos, atan,
  sin_fast: sin, cos_fast: cos, tan_fast: tan, asin_fast: asin, acos_fast: acos, atan_fast: atan,
  sign: (a) => Math.sign(a) * ONE + 0,
  log10: (a) => mul(19728, log2(a)),
  sinh: ofGrowthAndDecay((up, down) => halve(sub(up, down))),
  cosh: ofGrowthAndDecay((up, down) => halve(add(up, down))),
  tanh: ofGrowthAndDecay((up, down) => div(sub(up, down), add(up, down))),
  asinh: (a) => ln(add(a, sqrt(add(mul(a, a), ONE)))),
  acosh: (a) => ln(add(a, sqrt(sub(mul(a, a), ONE)))),
  atanh: (a) => halve(ln(div(add(ONE, a), sub(ONE, a)))),
};

// Sweeps

function sweep(f, { first, count }) {
  const [start, negative] = [abs(parse(first)), first.startsWith("-")];
  let checksum = 0n;
  for (let mag = start; mag < start + Number(count); mag++) {
    let v = 0;
    try {
      const result = f(signed(mag, negative));
      v = 2 * abs(result) + (isNegative(result) ? 2 : 1);
    } catch (error) {
      if (!(error instanceof Panic)) throw error;
    }
    checksum = (checksum * 1000003n + BigInt(v)) % (2n ** 61n - 1n);
  }
  return String(checksum);
}

// Tensors

const sizeOf = (shape) => shape.reduce((total, size) => total * size, 1);
const tensorOf = ({ shape, data }) => ({ shape, data: data.map(parse) });
const mapped = ({ shape, data }, f) => ({ shape, data: data.map((x) => f(x)) });

function broadcastShape(first, second) {
  const rank = Math.max(first.length, second.length);
  return Array.from({ length: rank }, (_, axis) => {
    const [a, b] = [first.at(axis - rank) ?? 1, second.at(axis - rank) ?? 1];
    check(a === b || a === 1 || b === 1, "tensors shape must match");
    return Math.max(a, b);
  });
}

// Orion stretches the dimensions of 1 only in a tensor that has the full rank.
function elementAt({ shape, data }, index) {
  const own = index.slice(index.length - shape.length);
  const stretches = shape.length === index.length;
  check(!stretches || data.length > 0, "Division by 0");
  const offset = shape.reduce((total, size, axis) => total * size + (stretches ? own[axis] % size : own[axis]), 0);
  check(offset < data.length, "Index out of bounds");
  return data[offset];
}

function combined(f, a, b) {
  const shape = broadcastShape(a.shape, b.shape);
  check(shape.length > 0, "shape cannot be empty");
  const data = Array.from({ length: sizeOf(shape) }, (_, flat) => {
    const index = shape.map((size, axis) => trunc(flat / sizeOf(shape.slice(axis + 1))) % size);
    for (const operand of [a, b]) check(operand.shape.length < shape.length || operand.data.length, "Division by 0");
    return f(elementAt(a, index), elementAt(b, index));
  });
  return { shape, data };
}

function isPerTensor(x, scale, zeroPoint) {
  if (scale.data.length === 1 && zeroPoint.data.length === 1) return true;
  for (const [a, b] of [[x, scale], [x, zeroPoint], [scale, zeroPoint]]) broadcastShape(a.shape, b.shape);
  return false;
}

function fromI8(q) {
  check(q !== -128, "i8_mul Overflow");
  return q * ONE;
}

function toI8(a) {
  const n = trunc(Math.min(Math.max(a, -128 * ONE), 127 * ONE) / ONE);
  check(n !== -128, UNWRAP);
  return n;
}

function dequantize(x, scale, zeroPoint) {
  if (isPerTensor(x, scale, zeroPoint)) return mapped(x, (q) => mul(sub(fromI8(q), zeroPoint.data[0]), scale.data[0]));
  return combined(mul, combined(sub, mapped(x, fromI8), zeroPoint), scale);
}

function quantize(x, scale, zeroPoint) {
  const shift = (a, by) => toI8(add(a, by));
  if (isPerTensor(x, scale, zeroPoint)) return mapped(x, (a) => shift(div(a, scale.data[0]), zeroPoint.data[0]));
  return combined(shift, combined(div, x, scale), zeroPoint);
}

function qlinearConcat({ axis, ...args }) {
  const [tensors, scales, zeroPoints] = [args.tensors, args.scales, args.zero_points].map((list) => list.map(tensorOf));
  check(tensors.length === scales.length && scales.length === zeroPoints.length, "Each Tensors must have a scale");
  check(tensors.length > 1, "Input tensors must be > 1");
  const first = tensors[0].shape;
  check(axis < first.length, "Out of bounds for dimension");
  for (const { shape } of tensors) {
    check(shape.length === first.length, "Dimension not the same");
    check(shape.every((size, other) => other === axis || size === first[other]), "Shape is not the same");
  }
  const length = tensors.reduce((total, tensor) => total + tensor.shape[axis], 0);
  const shape = first.map((size, other) => (other === axis ? length : size));

  // A scale may broadcast its input to a larger shape. The rows are still those of the shape before.
  const real = tensors.map((x, input) => dequantize(x, scales[input], zeroPoints[input]).data);
  const rows = sizeOf(shape.slice(0, axis));
  const data = [];
  for (let row = 0; row < rows; row++) {
    for (const values of real) {
      const run = trunc(values.length / rows);
      for (const value of values.slice(row * run, (row + 1) * run)) data.push(value);
    }
  }
  check(data.length === sizeOf(shape), "wrong tensor shape");
  const result = quantize({ shape, data }, tensorOf(args.y_scale), tensorOf(args.y_zero_point));
  return { dtype: "i8", shape: result.shape, data: result.data.map(String) };
}

// Operators, from a case's arguments to its result

const OPERATORS = new Map([["tensor.qlinear_concat", qlinearConcat]]);

function declare(functions, print) {
  for (const [name, f] of Object.entries(functions)) OPERATORS.set(`fp.${name}`, ({ a, b }) => print(f(parse(a), parse(b))));
}

function tryIntoI8(a) {
  if (abs(a) >= 256 * ONE) return null;
  check(abs(a) < 128 * ONE, UNWRAP);
  return trunc(a / ONE);
}

const toUnsigned = (bits) => (a) => (isNegative(a) || a >= 2 ** bits * ONE ? null : trunc(a / ONE));
const orNull = (n) => (n === null ? null : String(n));

declare({ ...FUNCTIONS, add, sub, mul, div, pow, rem: (a, b) => sub(a, mul(floor(div(a, b)), b)) }, show);
declare({ from_felt: (a) => fit(a, UNWRAP) }, show);
declare({ ZERO: () => 0, ONE: () => ONE, HALF: () => ONE / 2, MAX: () => 2 ** 31, NaN: () => -0 }, show);
declare({ INF: () => LARGEST, POS_INF: () => LARGEST, NEG_INF: () => -LARGEST }, show);
declare({ eq: Object.is, ne: (a, b) => !Object.is(a, b), lt: less, gt: (a, b) => less(b, a) }, Boolean);
declare({ le: (a, b) => !less(b, a), ge: (a, b) => !less(a, b), is_nan: (a) => Object.is(a, -0) }, Boolean);
declare({ is_inf: (a) => abs(a) === LARGEST, is_pos_inf: (a) => a === LARGEST, is_neg_inf: (a) => a === -LARGEST }, Boolean);
declare({ into_felt252: (a) => a, into_i32: (a) => trunc(a / ONE) }, String);
declare({ try_into_i8: tryIntoI8 }, orNull);
for (const bits of [8, 16, 32, 64, 128]) declare({ [`try_into_u${bits}`]: toUnsigned(bits) }, orNull);
OPERATORS.set("fp.new", ({ mag, sign }) => show(signed(parse(mag), sign)));
OPERATORS.set("fp.new_unscaled", ({ mag, sign }) => show(whole(signed(parse(mag), sign))));
for (const [name, f] of Object.entries(FUNCTIONS)) OPERATORS.set(`sweep.${name}`, (args) => sweep(f, args));

function answer({ op, dtype, args }) {
  if (dtype !== "fp16x16" || !OPERATORS.has(op)) return { unsupported: "not ported" };
  try {
    return { ok: OPERATORS.get(op)(args) };
  } catch (error) {
    if (error instanceof Panic) return { panic: error.text };
    throw error;
  }
}

createInterface({ input: process.stdin }).on("line", (line) => {
  const question = JSON.parse(line);
  console.log(JSON.stringify({ id: question.id, ...answer(question) }));
});
