function mix(x) {
  for (let i = 0; i < 1000; i++) {
    x = (x * 31 + i) % 1000003;
  }
  return x;
}

function work() {
  let x = 0;
  for (let i = 0; i < 40000; i++) {
    x = mix(x);
  }
  return x;
}

console.log(work());
