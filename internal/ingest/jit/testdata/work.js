function mix(x, rounds) {
  for (let i = 0; i < rounds; i++) {
    x = (x * 31 + i) % 1000003;
  }
  return x;
}

function work() {
  // With --no-use-osr, this call stays in an unoptimized tier.
  let x = mix(0, 2000000);
  for (let i = 0; i < 40000; i++) {
    x = mix(x, 1000);
  }
  return x;
}

console.log(work());
