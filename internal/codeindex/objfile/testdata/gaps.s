	.text
	.globl	sized, unsized, last
	.type	sized, @function
sized:	nop
label:	nop
	ret
	.size	sized, .-sized
	.fill	13, 1, 0xcc
unsized:
	.cfi_startproc
	.fill	15, 1, 0x90
	ret
	.cfi_endproc
	# A function with no symbol, as stripping leaves one.
	.cfi_startproc
	.fill	15, 1, 0x90
	ret
	.cfi_endproc
last:	ret
