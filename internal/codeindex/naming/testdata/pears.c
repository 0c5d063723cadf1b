extern volatile int basket;
void pears(void) { basket += 7; }
