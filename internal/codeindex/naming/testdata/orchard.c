// Apples and pears have equal code, and so have their two pickers. Fruit has an alias.
#define KEPT __attribute__((noinline, used))
volatile int basket;
KEPT void apples(void) { basket += 7; }
#ifdef PEARS_APART
void pears(void);
#else
KEPT void pears(void) { basket += 7; }
#endif
KEPT void pick_apples(void) { apples(); basket = 1; }
KEPT void pick_pears(void) { pears(); basket = 1; }
KEPT void autumn(void) { apples(); basket = 2; }
KEPT void winter(void) { pears(); basket = 3; }
KEPT void market(void) { pick_pears(); basket = 4; }
KEPT void stall(void) { pick_apples(); basket = 5; }
KEPT void pointer(void (*f)(void)) { f(); basket = 6; }
KEPT void fruit(void) { basket += 9; }
void produce(void) __attribute__((alias("fruit")));
int main(void) { return 0; }
