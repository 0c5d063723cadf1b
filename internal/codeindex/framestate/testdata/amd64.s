// Each "=>" gives the state before the instruction on its line, and each "->" the call or tail
// jump that it is. A function with CFI is analysed with it. annotated_test.go has the shorthands.
.intel_syntax noprefix

frame_pointer:
	endbr64                        // => entry
	push rbp                       // => entry
	mov rbp, rsp                   // => cfa=sp+16 ra=[cfa-8] fp=fp callers
	sub rsp, rax                   // => framed
	call leaf                      // => framed -> call leaf own
	leave                          // => framed
	ret 16                         // => entry

leaf:
	mov ch, 1                      // => entry
	vpaddd zmm5, zmm4, [rsp+64]    // => entry
	ret                            // => entry

fp_as_general_register:
	push rbp
	push rbx                       // => cfa=sp+16 ra=[cfa-8] fp=fp callers
	blsr rbp, rdi                  // => cfa=sp+24 ra=[cfa-8] fp=fp callers
	call [rbp+8]                   // => cfa=sp+24 ra=[cfa-8] fp=[cfa-16] anything -> call indirect anything
	pop rbx
	pop rbp                        // => cfa=sp+16 ra=[cfa-8] fp=[cfa-16] anything
	jmp [rip+leaf]                 // => entry -> jump [leaf] callers

shrink_wrapped:
	test edi, edi
	js leaf                        // => entry -> jump leaf callers
	jz 1f
	push rbp
	mov rbp, rsp
	jp 2f                          // => framed
	pop rbp
1:	ret                            // => entry
2:	mov rax, [rip+leaf]            // => framed
	call rax                       // -> call [leaf] own
	pop rbp
	jmp rax                        // => entry -> jump indirect callers

callee_chosen_on_two_paths:
	push rax
	jz 1f
	lea rax, [rip+leaf]
1:	call rax                       // -> call indirect callers
	pop rax
	ret

call_that_never_returns:
	jz 1f
	push rax
	call leaf                      // => cfa=sp+16 ra=[cfa-8] fp=fp callers -> call leaf callers
	nop
1:	xor eax, eax                   // => entry
	ret

paths_disagree:
	jz 1f
	push rax
1:	xor eax, eax                   // => unknown
	ud2

unbalanced_return:
	jz 1f
	ud2
1:	push rax                       // => unknown
	ret                            // => unknown

jump_table:
	push rbp
	ja 1f
	movsxd rax, dword ptr [rdx+rdi*4]
	add rax, rdx
	jmp rax
	mov ebp, 1                     // => cfa=sp+16 ra=[cfa-8] fp=[cfa-16] anything
1:	pop rbp                        // => cfa=sp+16 ra=[cfa-8] fp=[cfa-16] anything
	ret

orphan_that_fits_two_frames:
	push rbx
	call leaf                      // -> call leaf callers
	pop rbx
	ret
	mov rdi, rax                   // => unknown
	ud2

dart_entry_points_and_catch:
0:	jmp [r14+0x250]                // => entry -> jump indirect callers
	nop
	cmp rax, [rbx+0x17]            // => entry
	jne 0b
	push rbp
	mov rbp, rsp
	call leaf                      // -> call leaf own
1:	mov rsp, rbp
	pop rbp
	ret
	lea rsp, [rbp-0x70]            // => framed
	jmp 1b
	push rbp                       // => entry
	mov rbp, rsp
	jmp 1b                         // => framed

dart_resumes_after_await:
	push rbp
	mov rbp, rsp
	call leaf                      // -> call leaf own
	leave
	ret
	push rax                       // => framed
	call leaf                      // -> call leaf own
	jmp leaf                       // -> jump leaf own

dart_call_into_c:
	push rbp
	mov rbp, rsp
	push rbp
	mov rbp, rsp
	and rsp, -16
	call rax                       // => cfa=fp+24 ra=[cfa-8] fp=[cfa-16] anything -> call indirect anything
	leave
	leave                          // => framed
	ret                            // => entry

dart_shared_stub:
	push rax
	push [rsp+8]
	push rbp
	mov rbp, rsp
	call rax                       // => cfa=fp+32 ra=[cfa-8] fp=[cfa-32] own -> call indirect own
	leave
	pop r11
	mov [rsp+8], r11
	pop rax                        // => cfa=sp+16 ra=[cfa-8] fp=fp callers
	ret

on_stack_replacement:
	mov r12, [rbp-8]               // => framed
	sub rsp, 32
	call leaf                      // => framed -> call leaf own
	mov rsp, rbp
	pop rbp
	ret                            // => entry

v8_baseline:
	mov ebx, 0xa8                  // => entry
	call leaf                      // => entry -> call leaf callers
	push rax                       // => framed
	mov rsi, [rbp-8]
	jmp leaf                       // => framed -> jump leaf own

v8_bytecode_handler:
	mov rax, [rbp-16]              // => entry
	jz 1f
	call leaf                      // => entry -> call leaf callers
1:	jmp rcx                        // => entry -> jump indirect callers

v8_drops_arguments:
	pop rcx
	lea rsp, [rsp+rbx*8]           // => cfa=sp ra=r2 fp=fp callers
	push rcx                       // => cfa=sp ra=r2 fp=fp callers
	ret                            // => entry

v8_adapts_arguments:
	jz 1f
	sub rsp, r10
	mov [rsp+r11*8], r10           // => unknown
1:	mov rcx, [rdi+0x2f]            // => entry
	jmp rcx                        // => entry -> jump indirect callers

v8_discards_return_address:
	add rsp, 8
	push rbp                       // => unknown
	mov rbp, rsp
	call leaf                      // => cfa=fp+8 ra=[cfa] fp=[cfa-8] own -> call leaf own

v8_tail_call_after_callee_pops:
	push rbp
	mov rbp, rsp
	push rax
	call leaf                      // -> call leaf own
	mov rbp, [rbp]                 // => framed
	add rsp, 8                     // => unknown
	jmp leaf                       // -> jump leaf anything

replaces_return_address:
	mov [rsp], rax                 // => entry
	ret                            // => unknown

cfi_with_dead_slot:
	.cfi_startproc
	push rbp
	.cfi_def_cfa_offset 16
	.cfi_offset rbp, -16
	xor ebp, ebp                   // => cfa=sp+16 ra=[cfa-8] fp=fp callers
	pop rbp                        // => cfa=sp+16 ra=[cfa-8] fp=[cfa-16] anything
	.cfi_def_cfa_offset 8
	ret                            // => entry
	.cfi_endproc

cfi_silent_about_fp_as_in_go:
	.cfi_startproc
	push rbp
	.cfi_def_cfa_offset 16
	mov rbp, rsp
	call leaf                      // => cfa=sp+16 ra=[cfa-8] fp=[cfa-16] own -> call leaf own
	pop rbp
	.cfi_def_cfa_offset 8
	ret                            // => entry
	.cfi_endproc

cfi_of_a_cold_part:
	.cfi_startproc
	.cfi_def_cfa rbp, 16
	.cfi_offset rbp, -16
	call leaf                      // => framed -> call leaf own
	.cfi_endproc

cfi_that_forgets_a_push:
	.cfi_startproc
	push rbx
	pop rbx                        // => cfa=sp+16 ra=[cfa-8] fp=fp callers
	ret
	.cfi_endproc

cfi_knows_of_a_callee_that_pops:
	.cfi_startproc
	push rax
	.cfi_def_cfa_offset 16
	call leaf                      // -> call leaf callers
	.cfi_def_cfa_offset 8
	ud2                            // => entry
	.cfi_endproc
