// See amd64.s for the notation.

frame_pointer:
	bti c                          // => entry
	stp x29, x30, [sp, #-32]!      // => entry
	mov x29, sp                    // => cfa=sp+32 ra=lr fp=fp callers
	bl leaf                        // => cfa=fp+32 ra=[cfa-24] fp=[cfa-32] own -> call leaf own
	ldp x29, x30, [sp], #32
	ret                            // => entry

leaf:
	ldaddal x0, x1, [x2]           // => entry
	cmp x0, #1
	ret                            // => entry

signed_return_address:
	pacibsp                        // => entry
	stp x29, x30, [sp, #-16]!      // => entry signed
	mov x29, sp
	blraaz x1                      // => framed signed -> call indirect own
	ldp x29, x30, [sp], #16
	cbz x0, 1f
	retab                          // => entry signed
1:	autibsp
	b leaf                         // => entry -> jump leaf callers

large_frame:
	mov x12, #20000
	sub sp, sp, x12
	str x30, [sp, #8]              // => cfa=sp+20000 ra=lr fp=fp callers
	adrp x16, leaf
	add x16, x16, :lo12:leaf
	blr x16                        // -> call leaf callers
	ldr x30, [sp, #8]              // => cfa=sp+20000 ra=[cfa-19992] fp=fp callers
	mov x12, #20000
	add sp, sp, x12
	ret                            // => entry

jump_table_in_a_leaf:
	adr x1, 1f
	add x1, x1, w0, sxtb #2
	br x1
1:	ret                            // => entry

go_record_below_sp:
	cmp sp, x16
	b.ls 1f                        // => entry
	sub x20, sp, #0x400
	stp x29, x30, [x20, #-8]
	mov sp, x20
	sub x29, sp, #8
	bl leaf                        // => cfa=fp+1032 ra=[cfa-1024] fp=[cfa-1032] own -> call leaf own
	ldp x29, x30, [sp, #-8]
	add sp, sp, #0x400
	ret                            // => entry
1:	mov x3, x30
	bl leaf                        // -> call leaf callers
	b go_record_below_sp           // => entry

dart_stack_in_x15:
	stp x29, x30, [x15, #-16]!     // => entry
	mov x29, x15                   // => cfa=r15+16 ra=lr fp=fp callers
	sub x15, x15, #32
	bl leaf                        // => framed -> call leaf own
	mov x15, x29
	ldp x29, x30, [x15], #16       // => framed
	ret                            // => entry

cfi_of_the_body_only:
	.cfi_startproc
	stp x29, x30, [sp, #-16]!
	mov x29, sp                    // => cfa=sp+16 ra=lr fp=fp callers
	.cfi_def_cfa x29, 16
	.cfi_offset x30, -8
	.cfi_offset x29, -16
	bl leaf                        // => framed -> call leaf own
	ldp x29, x30, [sp], #16
	ret                            // => entry
	.cfi_endproc

cfi_based_on_sp:
	.cfi_startproc
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x30, -8
	.cfi_offset x29, -16
	mov x29, sp
	bl leaf                        // => cfa=sp+16 ra=[cfa-8] fp=[cfa-16] own -> call leaf own
	ldp x29, x30, [sp], #16
	.cfi_def_cfa_offset 0
	ret                            // => entry
	.cfi_endproc
